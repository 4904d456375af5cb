#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "agent/base/files.h"
#include "probes/mountinfo.h"

namespace barostat::probes {

// A mountinfo file. On a busy node it has a thousand lines, which the kernel writes out at each
// read, so a search stops at its answer and nothing is kept.
class MountTable {
 public:
  explicit MountTable(std::string path);

  // Whether a mount came, went or was remounted since the last call. Always true of a copy.
  bool changed();
  [[nodiscard]] bool is_live() const { return static_cast<bool>(live_); }

  // Each is empty if the file cannot be read to the place of the answer.
  [[nodiscard]] std::optional<Mount> find(const std::function<bool(const Mount&)>& wanted) const;
  [[nodiscard]] std::optional<Mount> find_holding(const std::string& path) const;
  // For this process's own table. `file` is from statx with STATX_MNT_ID.
  [[nodiscard]] std::optional<Mount> find_holding(const struct statx& file) const;
  // As far as the file can be read.
  void for_each(const std::function<void(const Mount&)>& visit) const;

 private:
  // Visits the lines that begin with `line_start`, until `visit` returns true. Returns false if the
  // file fails or ends inside a line.
  bool scan(const std::function<bool(const Mount&)>& visit, std::string_view line_start = "") const;

  std::string path_;
  Fd live_;
};

constexpr const char* kOwnMountTable = "/proc/self/mountinfo";

}  // namespace barostat::probes
