#include "probes/host_services.h"

#include <fmt/core.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "probes/cgroup_tree.h"
#include "probes/features.h"

namespace barostat::probes {
namespace {

// How the names of the node's own processes and services begin, as in k3s-agent, containerd-shim
// and snap.microk8s.daemon-cluster-agent. The k8s snap and k0s run kube-apiserver, its kin and etcd
// on the host.
constexpr auto kNodeProgramPrefixes = std::to_array<std::string_view>(
    {"kubelet", "kubelite", "kube-", "etcd", "k3s", "rke2", "k0s", "k8s", "containerd", "crio",
     "conmon", "dockerd", "cri-dockerd", "microk8s"});

bool names_node_program(std::string_view name) {
  return std::ranges::any_of(kNodeProgramPrefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_service_of_node(std::string_view dir) {
  constexpr std::string_view kSnap = "snap.";
  std::string_view unit = dir.substr(dir.rfind('/') + 1);
  if (unit.starts_with(kSnap)) unit.remove_prefix(kSnap.size());
  return unit.ends_with(".service") && names_node_program(unit);
}

void collect_unit_dirs(const std::string& top, const std::string& slice, CgroupDirs& dirs) {
  for (const std::string& name : child_cgroup_names(join_path(top, slice))) {
    if (names_pods_tree(name)) continue;
    const std::string path = join_path(slice, name);
    if (name.ends_with(".slice")) collect_unit_dirs(top, path, dirs);
    if (is_unit_name(name)) dirs[path] = join_path(top, path);
  }
}

CgroupDirs find_unit_dirs(const std::string& top, const HostLayout& host) {
  CgroupDirs dirs;
  collect_unit_dirs(top, "", dirs);
  for (const std::string& pods : find_kubepods(top, host.cgroup_root)) {
    std::erase_if(dirs, [&](const auto& unit) { return pods.starts_with(unit.second + '/'); });
  }
  return dirs;
}

// systemd marks a unit in the hierarchy that it tracks processes with, which on v1 is not that of a
// controller.
std::vector<std::string> dirs_marked_by_systemd(const HostLayout& host, const PodCgroup& service) {
  if (!service.unified_dir.empty()) return {service.unified_dir};
  const std::string mounts = join_path(host.root, "sys/fs/cgroup/");
  const std::string& dir = process_dir_of(service);
  const std::string path = dir.substr(std::min(dir.find('/', mounts.size()), dir.size()));
  return {mounts + "unified" + path, mounts + "systemd" + path};
}

// Reading a user.* attribute takes no capability.
bool has_oom_preference(const HostLayout& host, const PodCgroup& service) {
  for (const std::string& dir : dirs_marked_by_systemd(host, service)) {
    for (const char* mark : {"user.oomd_avoid", "user.oomd_omit"}) {
      if (getxattr(dir.c_str(), mark, nullptr, 0) >= 0) return true;
    }
  }
  return false;
}

// A process that has ended stands in nobody's way.
std::string why_unreadable(const Error& error) {
  const bool ended = error.system_code == ENOENT || error.system_code == ESRCH;
  return ended ? "" : "one of its processes cannot be read";
}

std::string why_process_is_untouchable(const std::string& root, int pid) {
  if (pid == 0) return "its processes are in another PID namespace";
  if (pid == 1) return "it holds PID 1";
  if (pid == getpid()) return "it holds barostat itself";
  const auto process = read_host_process(root, pid);
  if (!process) return why_unreadable(process.error());
  if (names_node_program(process->name)) return "it runs " + printable(process->name);
  const auto adjustment = read_oom_score_adj(root, pid);
  if (!adjustment) return why_unreadable(adjustment.error());
  if (*adjustment >= 0) return "";
  return fmt::format("its process {} has an oom_score_adj of {}", printable(process->name),
                     *adjustment);
}

}  // namespace

bool is_unit_name(std::string_view name) {
  return name.ends_with(".service") || name.ends_with(".scope");
}

bool names_pods_tree(std::string_view path) {
  return path.find("kubepods") != std::string_view::npos;
}

std::map<std::string, PodCgroup> find_service_cgroups(const HostLayout& host) {
  return find_in_hierarchies(host, find_unit_dirs);
}

std::optional<std::pair<std::string, PodCgroup>> find_unit_of_process(
    const std::string& root, const std::string& process_folder) {
  const auto text = read_file(join_path(process_folder, "cgroup"), kibibytes(64));
  if (!text) return std::nullopt;
  const CgroupMounts mounts = find_cgroup_mounts(root);
  const std::string_view hierarchy = mounts.version == CgroupVersion::V2 ? "0::/" : ":pids:/";
  const auto at = text->find(hierarchy);
  if (at == std::string::npos) return std::nullopt;
  std::string path(split(std::string_view(*text).substr(at + hierarchy.size() - 1), '\n').front());
  while (path.size() > 1 && !is_unit_name(path)) path = parent_folder(path);
  if (!is_unit_name(path)) return std::nullopt;
  const auto below = [&](const std::string& top) {
    return top.empty() ? "" : join_path(top, path);
  };
  return std::pair(
      path, PodCgroup{below(mounts.memory_dir), below(mounts.pids_dir), below(mounts.unified_dir)});
}

std::string why_untouchable(const HostLayout& host, const PodCgroup& service) {
  const std::string& dir = process_dir_of(service);
  if (dir.empty()) return "no cgroup lists its processes";
  const auto members = read_tree_members(dir, "cgroup.procs");
  if (!members) return "its processes cannot be listed";
  if (has_oom_preference(host, service)) return "it has ManagedOOMPreference set";
  for (const int pid : *members) {
    if (std::string why = why_process_is_untouchable(host.root, pid); !why.empty()) return why;
  }
  return is_service_of_node(dir) ? "it is a part of Kubernetes on this node" : "";
}

}  // namespace barostat::probes
