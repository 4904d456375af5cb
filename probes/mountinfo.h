#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace barostat::probes {

struct Mount {
  std::int64_t id = 0;
  std::string device;  // MAJOR:MINOR, the same for every mount of one filesystem
  std::string root;    // the folder of that filesystem that is mounted
  std::string mount_point;
  std::string type;
  bool mount_read_only = false;       // this view of it, as a sandbox or a bind mount makes
  bool filesystem_read_only = false;  // for everyone
  std::string upper_dir;              // an overlay's writable layer
  std::string source;                 // such as /dev/sda2
  bool shut_down = false;             // after an error; only newer kernels say so, and only of ext4

  bool operator==(const Mount&) const = default;
};

// One line of /proc/PID/mountinfo, without its newline.
std::optional<Mount> parse_mount(std::string_view line);

// Whether `path` is the mount point or lies below it.
bool covers(const Mount& mount, std::string_view path);

}  // namespace barostat::probes
