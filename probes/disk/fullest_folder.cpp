#include "probes/disk/fullest_folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <set>

#include "agent/base/files.h"
#include "probes/disk/host_folders.h"
#include "probes/disk/walk.h"
#include "probes/mount_table.h"

namespace barostat::probes {
namespace {

// Each level takes another walk.
constexpr int kDeepestFullFolder = 3;

}  // namespace

FullFolder find_fullest_folder(const std::string& root, const std::string& top, bool by_inodes) {
  const auto size = [&](DiskUse use) { return by_inodes ? use.inodes : amount_of(use.bytes); };
  WalkProgress progress;
  FullFolder fullest{top};
  struct statx at_top {};
  const auto whole = measure_tree(path_to_host_folder(root, top), {}, {}, progress);
  if (!whole || !look_at_entry(AT_FDCWD, path_to_host_folder(root, top).c_str(), at_top))
    return fullest;
  fullest.use = whole->use;
  for (int depth = 0; depth < kDeepestFullFolder; ++depth) {
    const FullFolder outer = fullest;
    const auto names = list_folder(path_to_host_folder(root, outer.path));
    for (std::size_t at = 0; names && at < names->size() && fullest.path == outer.path; ++at) {
      const std::string folder = join_path(outer.path, (*names)[at]);
      const std::string path = path_to_host_folder(root, folder);
      struct statx about {};
      if (!look_at_entry(AT_FDCWD, path.c_str(), about) || !S_ISDIR(about.stx_mode) ||
          !on_same_device(about, at_top)) {
        continue;
      }
      const auto tree = measure_tree(path, {}, {}, progress);
      if (tree && size(tree->use) * 2 > size(outer.use)) fullest = {folder, tree->use};
    }
    if (fullest.path == outer.path) break;
  }
  return fullest;
}

FullFolder find_fullest_memory_folder(const HostLayout& host) {
  std::set<std::string> tops{"/dev/shm"};
  MountTable(join_path(host.root, "proc/1/mountinfo")).for_each([&](const Mount& mount) {
    // The runtime names the mount of a pod's own /dev/shm so.
    const bool is_a_pods = lies_in(join_path(host.root, mount.mount_point), host.kubelet_dir) ||
                           mount.mount_point.ends_with("/shm");
    if (mount.type == "tmpfs" && !is_a_pods) tops.insert(mount.mount_point);
  });
  FullFolder fullest;
  for (const std::string& top : tops) {
    FullFolder folder = find_fullest_folder(host.root, top);
    if (folder.use.bytes > fullest.use.bytes) fullest = std::move(folder);
  }
  return fullest;
}

}  // namespace barostat::probes
