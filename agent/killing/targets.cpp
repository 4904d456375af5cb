#include "agent/killing/targets.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/killing/cgroup_kill.h"
#include "probes/cgroup_tree.h"
#include "probes/containers.h"
#include "probes/host_services.h"
#include "probes/outliers.h"

namespace barostat::killing {
namespace {

Result<Done> check_killable_pod(const probes::HostLayout& host, const std::string& dir) {
  const std::string parent = parent_folder(dir);
  if (parent.find("kubepods") == std::string::npos ||
      !probes::pod_uid_of_cgroup(std::string_view(dir).substr(parent.size() + 1))) {
    return Error{in_quotes(dir) + " is not a pod's cgroup"};
  }
  if (auto live = check_live_cgroup(host, dir); !live) return live;
  const auto members = probes::read_tree_members(dir, "cgroup.procs");
  if (members && std::find(members->begin(), members->end(), getpid()) != members->end()) {
    return Error{printable(dir) + ": barostat itself runs in this pod"};
  }
  return Done{};
}

Result<Done> kill_cgroup_tree(const std::string& dir) {
  if (kill_cgroup_at_once(dir)) return Done{};
  return kill_cgroup_by_signals(dir);
}

std::optional<probes::HostProcess> find_largest_process(const std::string& root,
                                                        const std::vector<int>& pids,
                                                        bool by_threads) {
  const auto size = [&](const probes::HostProcess& process) {
    return std::pair(by_threads ? process.threads : Amount(), process.memory);
  };
  std::optional<probes::HostProcess> largest;
  for (const int pid : pids) {
    auto process = probes::read_host_process(root, pid);
    if (process && (!largest || size(*process) > size(*largest))) largest = std::move(*process);
  }
  return largest;
}

}  // namespace

Result<Done> kill_pod_cgroup(const probes::HostLayout& host, const probes::PodCgroup& cgroup) {
  const std::string& dir = probes::process_dir_of(cgroup);
  if (auto killable = check_killable_pod(host, dir); !killable) return killable;
  for (const std::string& child : probes::child_cgroup_names(dir)) {
    if (probes::has_processes(join_path(dir, child))) {
      return Error{printable(dir) + ": it has containers or a sandbox, so it is not killed whole"};
    }
  }
  return kill_cgroup_tree(dir);
}

Result<Done> kill_container_cgroup(const probes::HostLayout& host, const probes::PodCgroup& pod,
                                   const std::string& container) {
  if (auto killable = check_killable_pod(host, probes::process_dir_of(pod)); !killable)
    return killable;
  if (container.empty() || container.starts_with('.') || container.find('/') != std::string::npos) {
    return Error{in_quotes(container) + " is not the name of a container's cgroup"};
  }
  const auto outlier = std::ranges::find(pod.outliers, container, probes::container_name_of);
  const std::string dir = outlier == pod.outliers.end()
                              ? join_path(probes::process_dir_of(pod), container)
                              : probes::process_dir_of(*outlier);
  const auto members = probes::read_tree_members(dir, "cgroup.procs");
  if (!members) return members.error();
  if (members->empty()) return Error{printable(dir) + ": it has ended already", ENOENT};
  if (std::ranges::any_of(*members, [](int pid) { return pid == 1 || pid == getpid(); })) {
    return Error{printable(dir) + ": it holds PID 1, or barostat itself"};
  }
  if (probes::is_sandbox(host.root, *members))
    return Error{printable(dir) + ": it is the pod's sandbox"};
  return kill_cgroup_tree(dir);
}

Result<probes::HostProcess> kill_largest_process(const probes::HostLayout& host,
                                                 const probes::PodCgroup& service,
                                                 bool by_threads) {
  const std::string& dir = probes::process_dir_of(service);
  if (!probes::is_unit_name(dir) || probes::names_pods_tree(dir))
    return Error{in_quotes(dir) + " is not a host service's cgroup"};
  if (const auto live = check_live_cgroup(host, dir); !live) return live.error();
  const auto members = probes::read_tree_members(dir, "cgroup.procs");
  if (!members) return members.error();
  // Chosen first, so that the check covers it.
  const auto largest = find_largest_process(host.root, *members, by_threads);
  if (const std::string why = probes::why_untouchable(host, service); !why.empty()) {
    return Error{fmt::format("{} is untouchable: {}", printable(dir), why)};
  }
  if (!largest) return Error{printable(dir) + ": no process is left", ENOENT};
  const auto killed = kill_members(dir, std::array{static_cast<int>(largest->pid)});
  if (!killed) return killed.error();
  // What it held is coming back, so the next largest is spared.
  if (*killed == 0) return Error{printable(dir) + ": its largest process has just ended", ESRCH};
  return *largest;
}

}  // namespace barostat::killing
