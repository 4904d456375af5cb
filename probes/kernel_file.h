#pragma once

#include <map>
#include <string>
#include <string_view>

#include "agent/base/files.h"

namespace barostat::probes {

// Whether the kernel makes up this file, as opposed to a copy in a fixture tree.
bool is_on_procfs(const Fd& file);
bool is_on_cgroupfs(const Fd& file);

// Keeps files open from one round of readings to the next: to open a cgroup's file costs more than
// to read it, and takes the kernel memory.
class KeptFiles {
 public:
  // Null once too many are kept.
  Fd* place_for(const std::string& path);
  // Closes those that the round has not asked for.
  void end_round();

 private:
  std::map<std::string, Fd> this_round_;
  std::map<std::string, Fd> last_round_;
};

// A small file of /proc or /sys that is read over and over. The kernel's own stays open, so that a
// read needs no new descriptor and no memory; any other is opened anew, as it may be replaced.
class KernelFile {
 public:
  KernelFile(std::string path, Bytes usual_size);

  // The text is valid until the next read.
  Result<std::string_view> read() { return read_keeping(&kept_open_); }
  // For an object that does not live on. The file stays open only in `kept`, which may be null.
  Result<std::string_view> read_once(KeptFiles* kept) {
    return read_keeping(kept != nullptr ? kept->place_for(path_) : nullptr);
  }
  // As of the last read().
  [[nodiscard]] bool is_the_kernels() const { return static_cast<bool>(kept_open_); }
  [[nodiscard]] const std::string& path() const { return path_; }
  // Why a reading is unknown when the text does not parse.
  [[nodiscard]] std::string lacks(std::string_view what) const;

 private:
  Result<std::string_view> read_keeping(Fd* kept);
  Result<std::string_view> read_from(const Fd& file);

  std::string path_;
  std::string buffer_;
  Fd kept_open_;
};

}  // namespace barostat::probes
