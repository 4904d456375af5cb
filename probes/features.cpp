#include "probes/features.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "agent/base/text.h"
#include "probes/kernel_file.h"

namespace barostat::probes {
namespace {

bool are_one_file(const std::string& a, const std::string& b) {
  struct stat first {};
  struct stat second {};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

std::string_view name_of(CgroupVersion version) {
  switch (version) {
    case CgroupVersion::V1: return "v1";
    case CgroupVersion::Hybrid: return "hybrid";
    case CgroupVersion::V2: return "v2";
    case CgroupVersion::None: break;
  }
  return "none";
}

CgroupMounts find_cgroup_mounts(const std::string& root) {
  const std::string top = join_path(root, "sys/fs/cgroup");
  if (const auto listed = read_file(join_path(top, "cgroup.controllers"), kibibytes(4))) {
    const auto names = split_words(*listed);
    const auto with = [&](std::string_view name) {
      return std::find(names.begin(), names.end(), name) != names.end() ? top : "";
    };
    return {CgroupVersion::V2, with("memory"), with("pids"), top};
  }
  const auto below = [&](std::string_view name) {
    const std::string folder = join_path(top, name);
    return is_folder(folder) ? folder : "";
  };
  CgroupMounts mounts{CgroupVersion::V1, below("memory"), below("pids"), ""};
  if (!below("unified").empty()) {
    mounts.version = CgroupVersion::Hybrid;
  } else if (mounts.memory_dir.empty() && mounts.pids_dir.empty() && below("cpu").empty()) {
    // A partial copy of a v2 tree may lack the list of controllers.
    const auto entries = list_folder(top);
    if (!entries || entries->empty()) return {};
    return {CgroupVersion::V2, top, top, top};
  }
  return mounts;
}

HostFeatures read_host_features(const std::string& root) {
  const CgroupMounts mounts = find_cgroup_mounts(root);
  // A kernel booted with psi=0 may have the file, and refuse to read it.
  KernelFile pressure(join_path(root, "proc/pressure/memory"), Bytes(256));
  return {.psi = static_cast<bool>(pressure.read()),
          .cgroup_version = mounts.version,
          .memory_controller = !mounts.memory_dir.empty(),
          .pids_controller = !mounts.pids_dir.empty()};
}

bool is_live_root(const std::string& root) {
  const Fd proc(open(join_path(root, "proc").c_str(), O_PATH | O_CLOEXEC));
  return proc && is_on_procfs(proc) &&
         (are_one_file(root, "/") || are_one_file(root, join_path(root, "proc/1/root")));
}

}  // namespace barostat::probes
