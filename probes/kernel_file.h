#pragma once

#include <string>
#include <string_view>

#include "agent/base/files.h"

namespace barostat::probes {

// Whether the kernel makes up this file, as opposed to a copy in a fixture tree.
bool is_on_procfs(const Fd& file);
bool is_on_cgroupfs(const Fd& file);

// A small file of /proc or /sys that is read over and over. The kernel's own stays open, so that a
// read needs no new descriptor and no memory; any other is opened anew, as it may be replaced.
class KernelFile {
 public:
  KernelFile(std::string path, Bytes usual_size);

  // The text is valid until the next read.
  Result<std::string_view> read();
  // Without a thought of keeping it open.
  Result<std::string_view> read_once();
  [[nodiscard]] const std::string& path() const { return path_; }
  // Why a reading is unknown when the text does not parse.
  [[nodiscard]] std::string lacks(std::string_view what) const;

 private:
  Result<std::string_view> read_from(const Fd& file);

  std::string path_;
  std::string buffer_;
  Fd kept_open_;
};

}  // namespace barostat::probes
