#include "probes/containers.h"

#include "agent/base/files.h"
#include "probes/cgroup_tree.h"
#include "probes/host_processes.h"
#include "probes/outliers.h"

namespace barostat::probes {
namespace {

// containerd and CRI-O give pause -998, and conmon takes -1000. The kubelet gives no container less
// than -997.
constexpr std::int64_t kSandboxOomScoreAdj = -998;

std::string child_dir_or_none(const std::string& dir, const std::string& name) {
  return dir.empty() ? "" : join_path(dir, name);
}

}  // namespace

// A gVisor or Kata sandbox has several processes and holds the workload, so it is a container.
bool is_sandbox(const std::string& root, std::span<const int> members) {
  if (members.size() != 1) return false;
  const auto adjustment = read_oom_score_adj(root, members.front());
  return adjustment && *adjustment <= kSandboxOomScoreAdj;
}

std::map<std::string, PodCgroup> find_container_cgroups(const HostLayout& host,
                                                        const PodCgroup& pod) {
  std::map<std::string, PodCgroup> containers;
  for (const std::string& name : child_cgroup_names(process_dir_of(pod))) {
    containers[name] = {child_dir_or_none(pod.memory_dir, name),
                        child_dir_or_none(pod.pids_dir, name),
                        child_dir_or_none(pod.unified_dir, name)};
  }
  for (const PodCgroup& outlier : pod.outliers) containers[container_name_of(outlier)] = outlier;
  std::erase_if(containers, [&](const auto& container) {
    const auto members = read_tree_members(process_dir_of(container.second), "cgroup.procs");
    return !members || members->empty() || is_sandbox(host.root, *members);
  });
  return containers;
}

}  // namespace barostat::probes
