#include "probes/mount_table.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "probes/kernel_file.h"

namespace barostat::probes {
namespace {

// An overlay of 500 layers, the most there can be, takes about 50Ki.
constexpr std::size_t kMaxMountLineBytes = 1 << 20;

Fd open_mount_table(const std::string& path) {
  return Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

}  // namespace

MountTable::MountTable(std::string path) : path_(std::move(path)) {}

bool MountTable::changed() {
  if (!live_) {
    if (Fd file = open_mount_table(path_); file && is_on_procfs(file)) live_ = std::move(file);
    return true;
  }
  pollfd watch{.fd = live_.get(), .events = POLLPRI};
  return poll(&watch, 1, 0) != 0;
}

bool MountTable::scan(const std::function<bool(const Mount&)>& visit,
                      std::string_view line_start) const {
  const Fd opened = live_ ? Fd() : open_mount_table(path_);
  const Fd& file = live_ ? live_ : opened;
  if (!file) return false;
  std::array<char, 2048> chunk;
  std::string pending;
  for (off_t offset = 0; pending.size() < kMaxMountLineBytes;) {
    const ssize_t count = pread(file.get(), chunk.data(), chunk.size(), offset);
    if (count <= 0) return count == 0 && pending.empty();
    offset += count;
    pending.append(chunk.data(), count);
    std::size_t start = 0;
    for (auto end = pending.find('\n'); end != std::string::npos; end = pending.find('\n', start)) {
      const auto line = std::string_view(pending).substr(start, end - start);
      const auto mount = line.starts_with(line_start) ? parse_mount(line) : std::nullopt;
      if (mount && visit(*mount)) return true;
      start = end + 1;
    }
    pending.erase(0, start);
  }
  return false;
}

void MountTable::for_each(const std::function<void(const Mount&)>& visit) const {
  scan([&](const Mount& mount) {
    visit(mount);
    return false;
  });
}

std::optional<Mount> MountTable::find(const std::function<bool(const Mount&)>& wanted) const {
  std::optional<Mount> found;
  scan([&](const Mount& mount) {
    if (wanted(mount)) found = mount;
    return found.has_value();
  });
  return found;
}

std::optional<Mount> MountTable::find_holding(const std::string& path) const {
  std::optional<Mount> deepest;
  const bool whole = scan([&](const Mount& mount) {
    // Of two on one mount point, the later hides the earlier.
    if (covers(mount, path) &&
        (!deepest || mount.mount_point.size() >= deepest->mount_point.size())) {
      deepest = mount;
    }
    return false;
  });
  return whole ? deepest : std::nullopt;
}

std::optional<Mount> MountTable::find_holding(const struct statx& file) const {
  // qemu-user passes on the mask but not the number.
  if ((file.stx_mask & STATX_MNT_ID) != 0 && file.stx_mnt_id != 0) {
    std::optional<Mount> found;
    const auto take = [&](const Mount& mount) {
      found = mount;
      return true;
    };
    scan(take, fmt::format("{} ", file.stx_mnt_id));
    return found;
  }
  // Before Linux 5.8: any mount of the same filesystem.
  const std::string device = fmt::format("{}:{}", file.stx_dev_major, file.stx_dev_minor);
  return find([&](const Mount& mount) { return mount.device == device; });
}

}  // namespace barostat::probes
