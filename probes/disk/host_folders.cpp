#include "probes/disk/host_folders.h"

#include <algorithm>

#include "agent/base/files.h"
#include "agent/base/host_paths.h"

namespace barostat::probes {
namespace {

// What lies beyond stays part of the folder above.
constexpr std::size_t kMostBranchesOfFolder = 200;

// With symlinks followed. Empty if it is not there, or not under the root.
std::string real_host_path(const HostLayout& host, const std::string& located,
                           WalkProgress& progress) {
  if (located.empty() || !progress.enter(located)) return "";
  const auto resolved = resolve_in_root(host.root, located);
  return resolved ? path_on_host(host.root, *resolved).value_or("") : "";
}

std::vector<std::string> branches_of(const HostLayout& host, const std::string& folder,
                                     WalkProgress& progress) {
  const std::string located = join_path(host.root, folder);
  if (!progress.enter(located)) return {};
  auto names = list_folder(located);
  if (!names) return {};
  names->resize(std::min(names->size(), kMostBranchesOfFolder));
  for (std::string& name : *names) name = join_path(folder, name);
  return std::move(*names);
}

}  // namespace

bool lies_in(const std::string& path, const std::string& folder) {
  return !folder.empty() && path_on_host(folder, path).has_value();
}

// The unit's PrivateTmp hides the host's own.
std::string path_to_host_folder(const std::string& root, const std::string& folder) {
  const bool hidden = root == "/" && (lies_in(folder, "/tmp") || lies_in(folder, "/var/tmp"));
  return join_path(hidden && is_folder("/proc/1/root") ? "/proc/1/root" : root, folder);
}

HostFolders::HostFolders(const HostLayout& host, WalkProgress& progress)
    : runtime_dir_(real_host_path(host, host.runtime_dir, progress)) {
  nodes_own_ = {runtime_dir_};
  for (const std::string& located : {host.kubelet_dir, join_path(host.root, "var/log"),
                                     join_path(host.root, "var/log/journal"), host.pod_logs_dir}) {
    nodes_own_.push_back(real_host_path(host, located, progress));
  }
  std::erase(nodes_own_, "");
  all_ = pods_folders_ = nodes_own_;
  pods_folders_.push_back(real_host_path(host, join_path(host.kubelet_dir, "pods"), progress));

  const std::string imagefs = real_host_path(host, host.imagefs.path, progress);
  const std::string nodefs = real_host_path(host, host.nodefs.path, progress);
  const auto holds = [](const std::string& folder) {
    return [&folder](const std::string& path) { return lies_in(path, folder); };
  };
  if (!lies_in(nodefs, imagefs) && std::none_of(all_.begin(), all_.end(), holds(imagefs))) {
    snapshotter_dir_ = imagefs;
  }

  std::set<std::string> on_the_way{"/"};
  std::vector<std::string> ends = nodes_own_;
  ends.insert(ends.end(), {imagefs, nodefs});
  for (std::string folder : ends) {
    while (folder.size() > 1) on_the_way.insert(folder = parent_folder(folder));
  }
  for (const std::string& folder : on_the_way) {
    const auto holds_it = [&](const std::string& own) { return lies_in(folder, own); };
    if (std::any_of(nodes_own_.begin(), nodes_own_.end(), holds_it)) continue;
    all_.push_back(folder);
    for (std::string& branch : branches_of(host, folder, progress))
      all_.push_back(std::move(branch));
  }
}

bool HostFolders::is_the_nodes(const std::string& folder) const {
  return is_on_the_way(folder) ||
         std::any_of(nodes_own_.begin(), nodes_own_.end(),
                     [&](const auto& own) { return lies_in(folder, own); });
}

bool HostFolders::is_on_the_way(const std::string& folder) const {
  return folder == "/" || std::any_of(nodes_own_.begin(), nodes_own_.end(),
                                      [&](const auto& own) { return lies_in(own, folder); });
}

}  // namespace barostat::probes
