#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "agent/base/files.h"
#include "probes/cgroup_tree.h"
#include "probes/disk_walk.h"
#include "probes/host_paths.h"
#include "probes/mount_table.h"
#include "probes/pod_usage.h"

namespace barostat::probes {
namespace {

// The processes of a container share one root, but any of them may end before it is asked.
constexpr std::size_t kProcessesAskedPerCgroup = 4;

// Tells filesystems apart as the mount table does, to which btrfs subvolumes are all one.
class FilesystemNames {
 public:
  // Empty if `path` cannot be looked at.
  std::string of(const std::string& path) {
    struct statx about {};
    if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC, STATX_MNT_ID,
              &about) != 0)
      return "";
    const std::string device = fmt::format("{}:{}", about.stx_dev_major, about.stx_dev_minor);
    const auto [known, is_new] = by_device_.emplace(device, device);
    if (is_new) {
      if (const auto mount = table_.find_holding(about)) known->second = mount->device;
    }
    return known->second;
  }

 private:
  MountTable table_{kOwnMountTable};
  std::map<std::string, std::string> by_device_;
};

void add_disk_use(DiskUse& sum, const DiskUse& part) {
  sum.bytes += part.bytes;
  sum.inodes += part.inodes;
}

class PodDiskMeter {
 public:
  explicit PodDiskMeter(const HostLayout& host)
      : host_(host),
        cgroups_(find_pod_cgroups(host)),
        nodefs_(filesystem_of(host.nodefs)),
        imagefs_(filesystem_of(host.imagefs)),
        host_layer_(upper_dir_of_process(1)) {}

  // Of logs and emptyDirs, by UID.
  std::map<std::string, std::set<std::string>> find_folders() {
    std::map<std::string, std::set<std::string>> folders;
    for (const auto& [uid, cgroup] : cgroups_) folders[uid];
    const std::string pods_dir = join_path(host_.kubelet_dir, "pods");
    for (const std::string& uid : names_in(pods_dir)) {
      // A memory-backed volume is a mount below this folder, so the walk leaves it out.
      folders[uid].insert(join_path(pods_dir, uid + "/volumes/kubernetes.io~empty-dir"));
    }
    for (const std::string& name : names_in(host_.pod_logs_dir)) {
      // NAMESPACE_NAME_UID, and the first two hold no underscore.
      const std::size_t end_of_name = name.find('_', name.find('_') + 1);
      if (end_of_name == std::string::npos) continue;
      folders[name.substr(end_of_name + 1)].insert(join_path(host_.pod_logs_dir, name));
    }
    return folders;
  }

  Reading<PodDisk> measure(const std::string& uid, std::set<std::string> trees,
                           std::set<std::string>& layers) {
    if (listing_error_) return Reading<PodDisk>::unknown(*listing_error_);
    layers.merge(writable_layers(uid));
    trees.insert(layers.begin(), layers.end());
    PodDisk disk;
    for (const std::string& tree : trees) {
      const auto charged = charge(tree, disk);
      if (charged) continue;
      if (!says_missing(charged.error())) return Reading<PodDisk>::unknown(charged.error().message);
      layers.erase(tree);
    }
    return disk;
  }

 private:
  std::vector<std::string> names_in(const std::string& folder) {
    const auto resolved = resolve_in_root(host_.root, folder);
    auto names = resolved ? list_folder(*resolved) : resolved.error();
    if (names) return std::move(*names);
    if (!says_missing(names.error())) listing_error_ = names.error().message;
    return {};
  }

  std::string filesystem_of(const HostPath& folder) {
    const auto found = resolve_nearest(host_.root, folder.path);
    return found && (folder.guessed || !found->is_parent) ? names_.of(found->path) : "";
  }

  [[nodiscard]] std::string upper_dir_of_process(int pid) const {
    const MountTable table(join_path(host_.root, fmt::format("proc/{}/mountinfo", pid)));
    const auto top = table.find([](const Mount& mount) { return mount.mount_point == "/"; });
    return top ? top->upper_dir : "";
  }

  [[nodiscard]] std::set<std::string> writable_layers(const std::string& uid) const {
    std::set<std::string> layers;
    const auto pod = cgroups_.find(uid);
    if (pod == cgroups_.end()) return layers;
    for (const std::string& cgroup : list_cgroup_tree(process_dir_of(pod->second))) {
      auto pids = read_members(cgroup, "cgroup.procs");
      if (!pids) continue;
      pids->resize(std::min(pids->size(), kProcessesAskedPerCgroup));
      for (const int pid : *pids) {
        // A process that has entered the host's mounts shows the host's root, which is not its own.
        const std::string layer = upper_dir_of_process(pid);
        if (!layer.starts_with('/') || layer == host_layer_) continue;
        layers.insert(path_on_host(host_.root, layer) ? layer : join_path(host_.root, layer));
      }
    }
    return layers;
  }

  Result<Done> charge(const std::string& tree, PodDisk& disk) {
    // The folders above are the administrator's, and may be symlinks. The tree itself is not.
    const auto parent = resolve_in_root(host_.root, parent_folder(tree));
    if (!parent) return parent.error();
    const std::string path = join_path(*parent, tree.substr(tree.rfind('/') + 1));
    const std::string filesystem = names_.of(path);
    if (filesystem.empty()) return errno_error(path);
    if (filesystem != nodefs_ && filesystem != imagefs_) return Done{};
    const auto measured = measure_tree(path);
    if (!measured) return measured.error();
    if (filesystem == nodefs_) add_disk_use(disk.nodefs, measured->use);
    if (filesystem == imagefs_) add_disk_use(disk.imagefs, measured->use);
    disk.partial = disk.partial || measured->partial;
    return Done{};
  }

  const HostLayout& host_;
  std::map<std::string, PodCgroup> cgroups_;
  FilesystemNames names_;
  std::string nodefs_;
  std::string imagefs_;
  std::string host_layer_;
  std::optional<std::string> listing_error_;
};

}  // namespace

std::map<std::string, Reading<PodDisk>> measure_pod_disks(const HostLayout& host,

                                                          WritableLayers& layers) {
  PodDiskMeter meter(host);
  std::map<std::string, Reading<PodDisk>> disks;
  for (const auto& [uid, folders] : meter.find_folders()) {
    disks[uid] = meter.measure(uid, folders, layers[uid]);
  }
  std::erase_if(layers, [&](const auto& entry) { return !disks.contains(entry.first); });
  return disks;
}

}  // namespace barostat::probes
