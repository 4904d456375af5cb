#include "probes/filesystem.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/clock.h"
#include "agent/base/host_paths.h"
#include "probes/btrfs.h"
#include "probes/mount_table.h"

namespace barostat::probes {
namespace {

// A filesystem that turns read-only after an error announces no change of mounts, and a sandbox
// hides it from statvfs. Only a fresh look at the table shows it.
constexpr Duration kMountRecheckPeriod = 5s;
// It takes a dozen files of /sys.
constexpr Duration kBtrfsCheckPeriod = 10s;

Amount saturated_amount(std::uint64_t count) {
  return Amount(static_cast<std::int64_t>(std::min<std::uint64_t>(count, INT64_MAX)));
}

Reading<Level> filesystem_level(std::uint64_t available, std::uint64_t capacity, std::uint64_t unit,
                                std::string_view what) {
  if (capacity == 0 || unit == 0) {
    return Reading<Level>::unsupported(fmt::format("the filesystem does not count {}", what));
  }
  const std::int64_t factor = saturated_amount(unit).count();
  return Level{saturated_amount(std::min(available, capacity)) * factor,
               saturated_amount(capacity) * factor};
}

FilesystemSample unknown_filesystem(const std::string& folder, const Error& error) {
  const auto unknown = Reading<Level>::unknown(error.message);
  const auto fault = error.system_code == EIO ? FilesystemFault::ShutDown : FilesystemFault::None;
  return {.bytes = unknown, .inodes = unknown, .fault = fault, .source = folder};
}

// XFS then fails every call. ext4 still answers statvfs and statx from memory, and older kernels
// show nothing in its options. But it fails a request for any attribute, which writes nothing.
bool has_shut_down(const std::string& path) {
  return getxattr(path.c_str(), "user.barostat", nullptr, 0) < 0 && errno == EIO;
}

// What, when it differs from the last read, calls for a look at the mount tables.
struct MountCue {
  std::string path;
  std::uint64_t mount_id = 0;
  bool looks_read_only = false;

  bool operator==(const MountCue&) const = default;
};

}  // namespace

struct FilesystemProbe::Cache {
  void refresh_mounts(const MountCue& cue, const struct statx& file);
  [[nodiscard]] std::optional<Mount> find_host_mount(const std::string& path) const;
  [[nodiscard]] bool is_read_only() const;
  FilesystemFault find_fault(const NearestPath& measured);
  [[nodiscard]] std::string describe(const NearestPath& measured) const;

  std::string root;
  HostPath folder;
  MountTable own_table;
  MountTable host_table;  // PID 1's, which no sandbox has touched
  MountCue last_cue;
  Instant recheck_at;
  std::optional<Mount> own_mount;
  std::optional<Mount> host_mount;
  Instant btrfs_check_at;
  bool lacks_metadata_room = false;
};

// A table that cannot be read now changes nothing that is known about the same mount.
void FilesystemProbe::Cache::refresh_mounts(const MountCue& cue, const struct statx& file) {
  const bool own_changed = own_table.changed();
  const bool host_changed = host_table.changed();
  const bool moved = std::exchange(last_cue, cue) != cue;
  const Instant now = monotonic_now();
  const bool due = now >= recheck_at;
  // The kernel tells of a remount only in the namespace where it was made.
  if (moved || own_changed || (host_changed && host_table.is_live()) || due) {
    if (auto found = own_table.find_holding(file); found || moved) own_mount = std::move(found);
    recheck_at = now + kMountRecheckPeriod;
  }
  if (moved || host_changed || (due && is_read_only())) {
    if (auto found = find_host_mount(cue.path); found || moved) host_mount = std::move(found);
  }
}

std::optional<Mount> FilesystemProbe::Cache::find_host_mount(const std::string& path) const {
  const auto on_host = path_on_host(root, path);
  // As a container's first process, PID 1's mounts are this one's sandbox.
  if (!on_host || (getpid() == 1 && root == "/")) return std::nullopt;
  auto mount = host_table.find_holding(*on_host);
  // The host may have something else at that path than this process has.
  if (mount && host_table.is_live() && (!own_mount || own_mount->device != mount->device)) {
    return std::nullopt;
  }
  return mount;
}

bool FilesystemProbe::Cache::is_read_only() const {
  return (own_mount && own_mount->filesystem_read_only) ||
         (host_mount && (host_mount->mount_read_only || host_mount->filesystem_read_only));
}

FilesystemFault FilesystemProbe::Cache::find_fault(const NearestPath& measured) {
  const std::optional<Mount>& mount = host_mount ? host_mount : own_mount;
  if (has_shut_down(measured.path) || (mount && mount->shut_down)) return FilesystemFault::ShutDown;
  if (measured.is_parent) return FilesystemFault::None;
  if (is_read_only()) return FilesystemFault::ReadOnly;
  if (!mount || mount->type != "btrfs") return FilesystemFault::None;
  if (const Instant now = monotonic_now(); now >= btrfs_check_at) {
    btrfs_check_at = now + kBtrfsCheckPeriod;
    lacks_metadata_room = btrfs_lacks_metadata_room(root, mount->source);
  }
  return lacks_metadata_room ? FilesystemFault::NoMetadataRoom : FilesystemFault::None;
}

std::string FilesystemProbe::Cache::describe(const NearestPath& measured) const {
  std::string text = folder.path;
  if (measured.is_parent) {
    text += " is missing, so its parent " + measured.path;
  } else if (measured.path != folder.path) {
    text += " -> " + measured.path;
  }
  if (const auto& mount = host_mount ? host_mount : own_mount) {
    text += fmt::format(" on {} ({})", mount->mount_point, mount->type);
  }
  return text;
}

FilesystemProbe::FilesystemProbe(const std::string& root, const HostPath& folder)
    : cache_(new Cache{.root = root,
                       .folder = folder,
                       .own_table = MountTable(kOwnMountTable),
                       .host_table = MountTable(join_path(root, "proc/1/mountinfo"))}) {}

FilesystemProbe::~FilesystemProbe() = default;

FilesystemSample FilesystemProbe::read() {
  const std::string& folder = cache_->folder.path;
  const auto measured = resolve_nearest(cache_->root, folder);
  if (!measured) return unknown_filesystem(folder, measured.error());
  if (measured->is_parent && !cache_->folder.guessed) {
    return unknown_filesystem(folder, {folder + ": No such file or directory"});
  }

  // Opened anew each time: an open folder would keep its disk from being unmounted.
  const Fd handle(open(measured->path.c_str(), O_PATH | O_CLOEXEC));
  struct statvfs space {};
  struct statx file {};
  if (!handle || fstatvfs(handle.get(), &space) != 0 ||
      statx(handle.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &file) != 0) {
    return unknown_filesystem(folder, errno_error(folder));
  }
  cache_->refresh_mounts({measured->path, file.stx_mnt_id, (space.f_flag & ST_RDONLY) != 0}, file);
  return {.bytes = filesystem_level(space.f_bavail, space.f_blocks, space.f_frsize, "its blocks"),
          .inodes = filesystem_level(space.f_ffree, space.f_files, 1, "its inodes"),
          .fault = cache_->find_fault(*measured),
          .source = cache_->describe(*measured),
          .device = cache_->own_mount ? cache_->own_mount->device : ""};
}

}  // namespace barostat::probes
