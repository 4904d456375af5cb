#include "probes/disk/walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <memory>
#include <unordered_set>
#include <vector>

#include "agent/base/clock.h"
#include "agent/base/files.h"

namespace barostat::probes {
namespace {

// Beyond these, which take 4Mi to remember, each link to a file counts.
constexpr std::size_t kMostLinkedFiles = 100'000;
constexpr std::int64_t kNamesPerLookAtClock = 256;

using OpenFolder = std::unique_ptr<DIR, int (*)(DIR*)>;

// The pod goes on changing its files during the walk.
bool entry_has_changed() { return errno == ENOENT || errno == ENOTDIR || errno == ELOOP; }

class TreeWalk {
 public:
  TreeWalk(const struct statx& top, const WalkBounds& bounds, const Landmarks& landmarks,
           WalkProgress& progress)
      : top_(top), left_(bounds), landmarks_(landmarks), progress_(progress) {}

  // On failure returns false, with errno set.
  bool add(int parent, const char* name, const struct statx& about, int depth) {
    const FileId id = id_of(about);
    if (depth > 0 && landmarks_.tops.contains(id)) return true;
    const bool is_directory = S_ISDIR(about.stx_mode);
    if (!is_directory && about.stx_nlink > 1 && was_counted(id)) return true;
    total_.use += use_of(about);
    if (landmarks_.sought.contains(id)) total_.found[id] = use_of(about);
    if (!is_directory) return true;
    const bool must_wait = depth >= left_.depth;
    if ((must_wait && waiting_.size() >= left_.descents) || --left_.folders < 0) {
      total_.partial = true;
      return true;
    }
    const int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) return entry_has_changed();
    OpenFolder folder(fdopendir(fd), closedir);
    if (!folder) {
      const Fd unadopted(fd);
      return false;
    }
    if (!must_wait) return add_entries(folder.get(), depth + 1);
    waiting_.push_back(std::move(folder));
    return true;
  }

  bool add_what_waits() {
    while (!waiting_.empty()) {
      const OpenFolder folder = std::move(waiting_.back());
      waiting_.pop_back();
      if (!add_entries(folder.get(), 1)) return false;
    }
    return true;
  }

  [[nodiscard]] const TreeUse& total() const { return total_; }

 private:
  bool was_counted(FileId file) {
    return linked_.size() < kMostLinkedFiles ? !linked_.insert(file.inode).second
                                             : linked_.contains(file.inode);
  }

  bool may_go_on() {
    const bool asks = left_.may_be_cut_short && left_.names % kNamesPerLookAtClock == 0;
    return progress_.step() && (!asks || monotonic_now() < progress_.deadline());
  }

  bool add_entries(DIR* folder, int depth) {
    for (errno = 0; const dirent* entry = readdir(folder); errno = 0) {
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      if (!may_go_on()) {
        errno = ETIMEDOUT;
        return false;
      }
      if (--left_.names < 0 || left_.folders < 0) {
        total_.partial = true;
        return true;
      }
      // Names alone come many times faster, and a pod needs millions to use up a disk's inodes.
      if (entry->d_type != DT_DIR && --left_.files < 0 &&
          !landmarks_.sought.contains({top_.stx_dev_major, top_.stx_dev_minor, entry->d_ino})) {
        total_.partial = true;
        total_.use.inodes += Amount(1);
        continue;
      }
      struct statx about {};
      const bool fine =
          look_at_entry(dirfd(folder), entry->d_name, about)
              ? leads_elsewhere(*entry, about) || add(dirfd(folder), entry->d_name, about, depth)
              : entry_has_changed() || errno == EACCES;  // another user's FUSE mount
      if (!fine) return false;
    }
    return errno == 0 || entry_has_changed();
  }

  // The device alone would let a bind mount through; it is all there is before Linux 5.8. A folder
  // that is bound on itself, as CRI-O's layers are, has the inode that its parent lists.
  [[nodiscard]] bool leads_elsewhere(const dirent& entry, const struct statx& about) const {
    if ((about.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT) == 0)
      return !on_same_device(about, top_);
    return (about.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 &&
           (!on_same_device(about, top_) || about.stx_ino != entry.d_ino);
  }

  struct statx top_;
  WalkBounds left_;
  const Landmarks& landmarks_;
  WalkProgress& progress_;
  std::unordered_set<std::uint64_t> linked_;
  std::vector<OpenFolder> waiting_;
  TreeUse total_;
};

}  // namespace

bool look_at_entry(int folder, const char* name, struct statx& about, bool follow_link) {
  return statx(folder, name,
               (follow_link ? 0 : AT_SYMLINK_NOFOLLOW) | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
               STATX_TYPE | STATX_MODE | STATX_NLINK | STATX_INO | STATX_BLOCKS | STATX_MNT_ID,
               &about) == 0;
}

Result<TreeUse> measure_tree(const std::string& path, const WalkBounds& bounds,
                             const Landmarks& landmarks, WalkProgress& progress) {
  if (!progress.enter(path)) return Error{path + " does not answer"};
  struct statx top {};
  if (!look_at_entry(AT_FDCWD, path.c_str(), top)) return errno_error(path);
  TreeWalk walk(top, bounds, landmarks, progress);
  if (!walk.add(AT_FDCWD, path.c_str(), top, 0) || !walk.add_what_waits()) return errno_error(path);
  return walk.total();
}

}  // namespace barostat::probes
