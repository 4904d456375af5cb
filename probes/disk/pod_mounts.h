// What a pod can write to, from the mount tables of its processes. Paths are the host's own.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "probes/mountinfo.h"

namespace barostat::probes {

struct PodMounts {
  std::set<std::string> layers;   // writable ones, and the volumes that images declare
  std::set<std::string> volumes;  // every other writable mount of the filesystems asked for
};

class PodMountReader {
 public:
  // `devices` are the filesystems on which volumes count. `pods_folders` hold the pods' own files.
  PodMountReader(std::string root, std::set<std::string> devices,
                 const std::vector<std::string>& pods_folders);

  void add_mounts_of(int pid, PodMounts& mounts);
  // The layer to which the files of that mount are written; empty if it is no container's root.
  [[nodiscard]] std::string layer_of(std::int64_t mount_id) const;

 private:
  [[nodiscard]] std::string source_of(const Mount& mount) const;

  std::string root_;
  std::set<std::string> devices_;
  std::vector<Mount> host_mounts_;  // of those devices
  Mount host_top_;
  std::map<std::int64_t, std::string> layers_;
};

}  // namespace barostat::probes
