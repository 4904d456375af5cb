#pragma once

#include <string>
#include <string_view>

namespace barostat::probes {

enum class CgroupVersion { None, V1, Hybrid, V2 };

std::string_view name_of(CgroupVersion version);  // none, v1, hybrid, v2

struct CgroupMounts {
  CgroupVersion version = CgroupVersion::None;
  // The top of the hierarchy that has each controller; empty where the host lacks it.
  std::string memory_dir;
  std::string pids_dir;
  std::string unified_dir;  // on v2 only
};

CgroupMounts find_cgroup_mounts(const std::string& root);

// What this host's kernel offers.
struct HostFeatures {
  bool psi = false;
  CgroupVersion cgroup_version = CgroupVersion::None;
  bool memory_controller = false;
  bool pids_controller = false;
};

HostFeatures read_host_features(const std::string& root);

// Whether `root` is the running system's own `/`, or a mount of it, and not a copy.
bool is_live_root(const std::string& root);

}  // namespace barostat::probes
