// Cuts the host into folders that are measured one by one. Paths are the host's own.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "probes/disk/progress.h"
#include "probes/host_layout.h"

namespace barostat::probes {

// The cut does not depend on sizes, so each folder keeps its history: the kubelet's, the runtime's,
// the logs and the journal, each folder on the way to them, and each that branches off that way.
class HostFolders {
 public:
  HostFolders(const HostLayout& host, WalkProgress& progress);

  [[nodiscard]] const std::vector<std::string>& all() const { return all_; }
  [[nodiscard]] const std::string& runtime_dir() const { return runtime_dir_; }
  [[nodiscard]] const std::string& snapshotter_dir() const { return snapshotter_dir_; }
  // The node itself writes in it or below it, so a pod that mounts it does not own it.
  [[nodiscard]] bool is_the_nodes(const std::string& folder) const;
  // It is one of the node's folders, or has one below it.
  [[nodiscard]] bool is_on_the_way(const std::string& folder) const;
  // Those that hold the pods' layers, emptyDirs and logs.
  [[nodiscard]] const std::vector<std::string>& pods_folders() const { return pods_folders_; }

 private:
  std::vector<std::string> pods_folders_;
  std::vector<std::string> nodes_own_;
  std::vector<std::string> all_;
  std::string runtime_dir_;
  std::string snapshotter_dir_;  // empty if imagefs is some wider folder
};

// Whether `path` is `folder`, or lies below it.
bool lies_in(const std::string& path, const std::string& folder);
// Where this process finds a folder of the host's.
std::string path_to_host_folder(const std::string& root, const std::string& folder);

}  // namespace barostat::probes
