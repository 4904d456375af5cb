#include "probes/outliers.h"

#include <sys/stat.h>

#include <algorithm>
#include <deque>

#include "agent/base/text.h"
#include "probes/cgroup_tree.h"
#include "probes/features.h"
#include "probes/host_processes.h"

namespace barostat::probes {
namespace {

// A privileged pod can make cgroups and processes without end.
constexpr int kMostOutlyingCgroups = 4096;
constexpr int kMostAncestors = 64;

// As in "kubepods-podUID.slice:cri-containerd:ID". The first, since a pod may run a kubelet too.
std::optional<std::string> uid_in_path(std::string_view path) {
  const auto kubepods = path.find("kubepods");
  if (kubepods == std::string_view::npos) return std::nullopt;
  for (const std::string_view step : split(path.substr(kubepods), '/')) {
    if (auto uid = pod_uid_of_cgroup(step.substr(0, step.find_first_of(":\n")))) return uid;
  }
  return std::nullopt;
}

// Several times cheaper than a list of its files. A folder has two links, and one for each folder
// in it.
bool is_leaf(const std::string& dir) {
  struct stat about {};
  return stat(dir.c_str(), &about) == 0 && about.st_nlink == 2;
}

class OutlierSearch {
 public:
  OutlierSearch(const HostLayout& host, std::map<std::string, PodCgroup>& pods)
      : root_(host.root),
        mounts_(find_cgroup_mounts(host.root)),
        top_(process_dir_of({mounts_.memory_dir, mounts_.pids_dir, mounts_.unified_dir})),
        pods_trees_(find_kubepods(top_, host.cgroup_root)),
        pods_(pods) {}

  void run() {
    for (int left = kMostOutlyingCgroups; !waiting_.empty() && left > 0; waiting_.pop_front()) {
      const Place parent = waiting_.front();
      for (const std::string& name : child_cgroup_names(join_path(top_, parent.path))) {
        if (--left > 0) visit(parent, name);
      }
    }
  }

 private:
  enum class Maker { Systemd, Service, Other };
  struct Place {
    std::string path;  // below the top
    Maker of_children;
  };

  void visit(const Place& parent, const std::string& name) {
    const std::string path = join_path(parent.path, name);
    const std::string dir = join_path(top_, path);
    if (std::ranges::count(pods_trees_, dir) > 0 || give(path, uid_in_path(name))) return;
    if (parent.of_children == Maker::Service) return;
    if (parent.of_children == Maker::Systemd) {
      if (name.ends_with(".slice")) return waiting_.push_back({path, Maker::Systemd});
      if (name.ends_with(".service")) {
        if (!is_leaf(dir)) waiting_.push_back({path, Maker::Service});
        return;
      }
    }
    const auto members = read_members(dir, "cgroup.procs");
    if (!members || members->empty()) return waiting_.push_back({path, Maker::Other});
    give_to_ancestor(path, members->front());
  }

  void give_to_ancestor(const std::string& path, std::int64_t pid) {
    for (int left = kMostAncestors; left > 0 && pid > 1; --left) {
      const auto process = read_host_process(root_, pid);
      if (!process || process->parent_pid <= 1) return;
      pid = process->parent_pid;
      const auto cgroups = read_process_cgroups(root_, pid);
      if (cgroups && give(path, uid_in_path(*cgroups))) return;
    }
  }

  // False if there is no such pod.
  bool give(const std::string& path, const std::optional<std::string>& uid) {
    const auto pod = uid ? pods_.find(*uid) : pods_.end();
    if (pod == pods_.end()) return false;
    const auto below = [&](const std::string& top) {
      return !top.empty() && is_folder(join_path(top, path)) ? join_path(top, path) : "";
    };
    pod->second.outliers.push_back(
        {below(mounts_.memory_dir), below(mounts_.pids_dir), below(mounts_.unified_dir)});
    return true;
  }

  std::string root_;
  CgroupMounts mounts_;
  std::string top_;  // of the hierarchy that lists processes
  std::vector<std::string> pods_trees_;
  std::map<std::string, PodCgroup>& pods_;
  std::deque<Place> waiting_{{"", Maker::Systemd}};
};

}  // namespace

void add_outliers(const HostLayout& host, std::map<std::string, PodCgroup>& pods) {
  if (!pods.empty()) OutlierSearch(host, pods).run();
}

std::string container_name_of(const PodCgroup& outlier) {
  const std::string& dir = process_dir_of(outlier);
  return dir.substr(dir.rfind('/') + 1);
}

}  // namespace barostat::probes
