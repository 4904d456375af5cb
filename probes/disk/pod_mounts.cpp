#include "probes/disk/pod_mounts.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "agent/base/files.h"
#include "agent/base/host_paths.h"
#include "probes/mount_table.h"

namespace barostat::probes {
namespace {

// A pod that runs containers of its own makes mounts without end.
constexpr std::size_t kMostVolumesOfPod = 32;

std::string mount_table_of(const std::string& root, int pid) {
  return join_path(root, fmt::format("proc/{}/mountinfo", pid));
}

// A pod that mounts the kubelet's folder, as a CSI driver does, gets every pod's volumes with it.
bool is_another_pods_volume(const Mount& mount) {
  return mount.mount_point.find("/volumes/kubernetes.io~") != std::string::npos ||
         mount.mount_point.find("/volume-subpaths/") != std::string::npos;
}

// containerd makes one for a VOLUME that the pod does not provide, and removes it with the
// container.
bool is_declared_by_image(const std::string& source) {
  return fnmatch("*/io.containerd.grpc.v1.cri/containers/*/volumes/*", source.c_str(), 0) == 0;
}

}  // namespace

PodMountReader::PodMountReader(std::string root, std::set<std::string> devices,
                               const std::vector<std::string>& pods_folders)
    : root_(std::move(root)), devices_(std::move(devices)) {
  MountTable(mount_table_of(root_, 1)).for_each([&](const Mount& mount) {
    if (mount.mount_point == "/") host_top_ = mount;
    if (devices_.contains(mount.device)) host_mounts_.push_back(mount);
  });
  // A file may have several paths. The one through the node's own folders comes first, as those may
  // be bind mounts. Otherwise the widest view gives a folder its own name.
  std::ranges::stable_sort(host_mounts_, {}, [&](const Mount& view) {
    const auto holds = [&](const std::string& folder) { return covers(view, folder); };
    const auto depth = std::ssize(view.root);
    return std::ranges::any_of(pods_folders, holds) ? -depth : depth;
  });
}

void PodMountReader::add_mounts_of(int pid, PodMounts& mounts) {
  Mount top;
  std::vector<std::string> volumes;
  MountTable(mount_table_of(root_, pid)).for_each([&](const Mount& mount) {
    if (mount.mount_point == "/") {
      top = mount;
    } else if (devices_.contains(mount.device) && !mount.mount_read_only &&
               !is_another_pods_volume(mount)) {
      if (std::string source = source_of(mount); !source.empty()) volumes.push_back(source);
    }
  });
  // A process that has entered the host's mounts shows the host's, which are not its own.
  if (top == host_top_) return;
  for (const std::string& volume : volumes) {
    std::set<std::string>& kind = is_declared_by_image(volume) ? mounts.layers : mounts.volumes;
    if (kind.size() < kMostVolumesOfPod) kind.insert(volume);
  }
  if (!top.upper_dir.starts_with('/') || top.upper_dir == host_top_.upper_dir) return;
  layers_[top.id] = path_on_host(root_, top.upper_dir).value_or(top.upper_dir);
  mounts.layers.insert(layers_[top.id]);
}

std::string PodMountReader::layer_of(std::int64_t mount_id) const {
  const auto found = layers_.find(mount_id);
  return found == layers_.end() ? "" : found->second;
}

std::string PodMountReader::source_of(const Mount& mount) const {
  for (const Mount& view : host_mounts_) {
    const auto below = path_on_host(view.root, mount.root);
    if (view.device != mount.device || !below) continue;
    const std::string path = join_path(view.mount_point, *below);
    return path_on_host(root_, path).value_or(path);
  }
  return "";
}

}  // namespace barostat::probes
