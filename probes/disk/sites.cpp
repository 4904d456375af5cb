#include "probes/disk/sites.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "agent/base/files.h"
#include "agent/base/host_paths.h"
#include "agent/base/text.h"
#include "probes/cgroup_tree.h"
#include "probes/disk/host_folders.h"
#include "probes/mount_table.h"

namespace barostat::probes {
namespace {

// The processes of a container share one root, but any of them may end before it is asked.
constexpr std::size_t kProcessesAskedPerCgroup = 4;
constexpr std::size_t kMostFolders = 1'000;

std::string device_of(FileId file) {
  return fmt::format("{}:{}", file.device_major, file.device_minor);
}

struct Entry {
  Site site;
  FileId id;
  bool is_folder = false;
};

class SiteFinder {
 public:
  SiteFinder(const HostLayout& host, std::map<std::string, PodMounts>& mounts,
             WalkProgress& progress)
      : host_(host), mounts_(mounts), progress_(progress) {
    sites_.watched = {watched_site(host.nodefs), watched_site(host.imagefs)};
  }

  Sites find(const std::vector<std::string>& earlier_folders) {
    const HostFolders cut(host_, progress_);
    PodMountReader reader(host_.root, {sites_.watched[0].filesystem, sites_.watched[1].filesystem},
                          cut.pods_folders());
    sites_.activity = read_activity(host_.root, read_processes(reader), progress_);
    for (const auto& [uid, trees] : list_pod_trees()) sites_.pods[uid] = find_pod_sites(uid, trees);
    std::erase_if(mounts_, [&](const auto& entry) { return !sites_.pods.contains(entry.first); });
    add_folders(cut, earlier_folders);
    add_open_files(reader);
    return std::move(sites_);
  }

 private:
  Result<Entry> look_at(const std::string& path) {
    if (!progress_.enter(path)) return Error{path + " does not answer"};
    struct statx about {};
    if (!look_at_entry(AT_FDCWD, path.c_str(), about)) return errno_error(path);
    // Filesystems are told apart as the mount table does, to which btrfs subvolumes are all one.
    const std::string device = device_of(id_of(about));
    const auto [known, is_new] = filesystems_.emplace(device, device);
    if (const auto mount = is_new ? own_table_.find_holding(about) : std::nullopt) {
      known->second = mount->device;
    }
    return Entry{{path, known->second}, id_of(about), S_ISDIR(about.stx_mode)};
  }

  Site watched_site(const HostPath& folder) {
    if (!progress_.enter(folder.path)) return {};
    const auto found = resolve_nearest(host_.root, folder.path);
    if (!found || (found->is_parent && !folder.guessed)) return {};
    const auto entry = look_at(found->path);
    return entry ? entry->site : Site();
  }

  [[nodiscard]] bool is_watched(const std::string& filesystem) const {
    return filesystem == sites_.watched[0].filesystem || filesystem == sites_.watched[1].filesystem;
  }

  std::map<int, std::string> read_processes(PodMountReader& reader) {
    std::map<int, std::string> party_by_pid;
    // The host's first, or one that a pod starts meanwhile would pass for the host's.
    for (const std::string& name : names_in(join_path(host_.root, "proc"))) {
      if (const auto pid = parse_integer(name)) party_by_pid[static_cast<int>(*pid)] = kHostParty;
    }
    for (const auto& [uid, pod] : find_pod_cgroups(host_)) {
      sites_.running.insert(uid);
      for (const std::string& cgroup : list_pod_cgroups(pod)) {
        const auto pids = read_members(cgroup, "cgroup.procs");
        for (std::size_t at = 0; pids && at < pids->size() && progress_.step(); ++at) {
          party_by_pid[(*pids)[at]] = uid;
          if (at < kProcessesAskedPerCgroup) reader.add_mounts_of((*pids)[at], mounts_[uid]);
        }
      }
    }
    return party_by_pid;
  }

  std::vector<std::string> names_in(const std::string& folder) {
    if (!progress_.enter(folder)) return {};
    const auto resolved = resolve_in_root(host_.root, folder);
    auto names = resolved ? list_folder(*resolved) : resolved.error();
    if (names) return std::move(*names);
    if (!says_missing(names.error())) listing_error_ = names.error().message;
    return {};
  }

  // Logs and emptyDirs, by UID.
  std::map<std::string, std::vector<std::string>> list_pod_trees() {
    std::map<std::string, std::vector<std::string>> trees;
    for (const std::string& uid : sites_.running) trees[uid];
    const std::string pods_dir = join_path(host_.kubelet_dir, "pods");
    for (const std::string& uid : names_in(pods_dir)) {
      // A memory-backed volume is a mount below this folder, so the walk leaves it out.
      trees[uid].push_back(join_path(pods_dir, uid + "/volumes/kubernetes.io~empty-dir"));
    }
    for (const std::string& name : names_in(host_.pod_logs_dir)) {
      // NAMESPACE_NAME_UID, and the first two hold no underscore.
      const std::size_t end_of_name = name.find('_', name.find('_') + 1);
      if (end_of_name == std::string::npos) continue;
      trees[name.substr(end_of_name + 1)].push_back(join_path(host_.pod_logs_dir, name));
    }
    return trees;
  }

  // The folders above are the administrator's, and may be symlinks. The tree itself is not.
  Result<Entry> look_at_tree(const std::string& tree) {
    if (!progress_.enter(tree)) return Error{tree + " does not answer"};
    const auto parent = resolve_in_root(host_.root, parent_folder(tree));
    if (!parent) return parent.error();
    return look_at(join_path(*parent, tree.substr(tree.rfind('/') + 1)));
  }

  Reading<std::vector<Site>> find_pod_sites(const std::string& uid,
                                            std::vector<std::string> trees) {
    using Answer = Reading<std::vector<Site>>;
    if (listing_error_) return Answer::unknown(*listing_error_);
    std::set<std::string>& layers = mounts_[uid].layers;
    for (const std::string& layer : layers) trees.push_back(join_path(host_.root, layer));
    std::vector<Site> sites;
    std::string trouble;
    for (const std::string& tree : trees) {
      const auto entry = look_at_tree(tree);
      if (!entry && !says_missing(entry.error())) trouble = entry.error().message;
      if (!entry && trouble.empty()) layers.erase(path_on_host(host_.root, tree).value_or(tree));
      if (!entry || !is_watched(entry->site.filesystem)) continue;
      tree_filesystems_[tree] = entry->site.filesystem;
      if (sites_.landmarks.tops.insert(entry->id).second) sites.push_back(entry->site);
    }
    return trouble.empty() ? sites : Answer::unknown(trouble);
  }

  // Null if it is not to be measured. Two paths to one folder give the same.
  FolderSite* add_folder(const std::string& folder, bool may_be_file = false) {
    if (const auto known = sites_.folders.find(folder); known != sites_.folders.end()) {
      return &known->second;
    }
    if (folder.empty() || sites_.folders.size() >= kMostFolders) return nullptr;
    const auto entry = look_at(path_to_host_folder(host_.root, folder));
    if (!entry || !is_watched(entry->site.filesystem) || !(entry->is_folder || may_be_file)) {
      return nullptr;
    }
    if (sites_.landmarks.tops.insert(entry->id).second) {
      folders_by_id_[entry->id] = &(sites_.folders[folder] = {entry->site});
    }
    return folders_by_id_[entry->id];
  }

  void add_folders(const HostFolders& cut, const std::vector<std::string>& earlier_folders) {
    for (const std::string& folder : cut.all()) add_folder(folder);
    FolderSite* const runtime = add_folder(cut.runtime_dir());
    if (runtime != nullptr) runtime->is_image_store = true;
    // Below the runtime's folder, a snapshotter's is set apart only by being a mount.
    const bool is_part = runtime != nullptr && lies_in(cut.snapshotter_dir(), cut.runtime_dir()) &&
                         runtime->site.filesystem == sites_.watched[1].filesystem;
    if (FolderSite* const images = is_part ? nullptr : add_folder(cut.snapshotter_dir())) {
      images->is_image_store = true;
    }
    for (const std::string& uid : sites_.running) {
      std::erase_if(mounts_[uid].volumes, [&](const std::string& volume) {
        // Of the node's folders, only one that can hold volumes is worth remembering.
        if (cut.is_the_nodes(volume)) return !cut.is_on_the_way(volume);
        FolderSite* const folder = add_folder(volume, true);
        if (folder != nullptr) folder->access.mounters.insert(uid);
        return folder == nullptr;
      });
    }
    for (const std::string& folder : earlier_folders) {
      const std::size_t count = sites_.folders.size();
      FolderSite* const site = add_folder(folder, true);
      if (sites_.folders.size() > count) site->is_leftover = true;
    }
    note_outer_mounts(cut);
  }

  void note_outer_mounts(const HostFolders& cut) {
    std::multimap<std::string, std::string> pods_by_volume;
    for (const std::string& uid : sites_.running) {
      for (const std::string& volume : mounts_[uid].volumes) pods_by_volume.emplace(volume, uid);
    }
    for (auto& [path, folder] : sites_.folders) {
      Access& access = folder.access;
      access.suspects = access.mounters;
      for (std::string outer = path; outer != "/";) {
        outer = parent_folder(outer);
        for (auto [pod, end] = pods_by_volume.equal_range(outer); pod != end; ++pod) {
          (cut.is_the_nodes(outer) ? access.roamers : access.suspects).insert(pod->second);
        }
      }
    }
  }

  void add_open_files(const PodMountReader& reader) {
    for (const auto& [id, file] : sites_.activity.files) {
      if (!file.deleted) {
        sites_.landmarks.sought.insert(id);
        continue;
      }
      // Seen through an overlay, a file has the overlay's device.
      const std::string layer = reader.layer_of(file.mount_id);
      const std::string& filesystem = layer.empty()
                                          ? filesystems_[device_of(id)]
                                          : tree_filesystems_[join_path(host_.root, layer)];
      if (!filesystem.empty() && is_watched(filesystem))
        sites_.deleted.push_back({filesystem, file});
    }
  }

  const HostLayout& host_;
  std::map<std::string, PodMounts>& mounts_;
  WalkProgress& progress_;
  MountTable own_table_{kOwnMountTable};
  std::map<std::string, std::string> filesystems_;       // by the device that statx gives
  std::map<std::string, std::string> tree_filesystems_;  // by path
  std::map<FileId, FolderSite*> folders_by_id_;
  std::optional<std::string> listing_error_;
  Sites sites_;
};

}  // namespace

Sites find_sites(const HostLayout& host, std::map<std::string, PodMounts>& mounts,
                 const std::vector<std::string>& earlier_folders, WalkProgress& progress) {
  return SiteFinder(host, mounts, progress).find(earlier_folders);
}

}  // namespace barostat::probes
