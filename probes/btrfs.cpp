#include "probes/btrfs.h"

#include <optional>
#include <vector>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "probes/proc_text.h"

namespace barostat::probes {
namespace {

// On a real btrfs, writes began to fail with 3.8Mi free beside the kernel's reserve.
constexpr Bytes kLeastMetadataRoom = mebibytes(8);
// The first 1Mi of each device is never allocated, and a chunk of a few Mi is full at once.
constexpr Bytes kLeastUnallocated = mebibytes(16);
constexpr std::int64_t kSectorBytes = 512;

std::vector<std::string> entries_of(const std::string& folder) {
  auto names = list_folder(folder);
  if (!names) return {};
  for (std::string& name : *names) name = join_path(folder, name);
  return std::move(*names);
}

std::optional<Bytes> read_sysfs_size(const std::string& path) {
  const auto text = read_file(path, kibibytes(4));
  const auto number = text ? parse_lone_number(*text) : std::nullopt;
  return number ? std::optional(Bytes(*number)) : std::nullopt;
}

// /dev/mapper/NAME is listed as dm-N.
bool is_named_by(const std::string& device, const std::string& mount_source) {
  const std::string name = mount_source.substr(mount_source.rfind('/') + 1);
  if (device.ends_with("/" + name)) return true;
  const auto mapped = read_file(join_path(device, "dm/name"), kibibytes(4));
  return mapped && trim(*mapped) == name;
}

bool is_all_allocated(const std::string& filesystem) {
  Bytes unallocated;
  for (const std::string& device : entries_of(join_path(filesystem, "devices"))) {
    const auto sectors = read_sysfs_size(join_path(device, "size"));
    if (!sectors) return false;
    unallocated += *sectors * kSectorBytes;
  }
  for (const std::string& kind : entries_of(join_path(filesystem, "allocation"))) {
    unallocated -= read_sysfs_size(join_path(kind, "disk_total")).value_or(Bytes());
  }
  return unallocated < kLeastUnallocated;
}

bool is_metadata_full(const std::string& filesystem) {
  const auto total = read_sysfs_size(join_path(filesystem, "allocation/metadata/total_bytes"));
  const auto used = read_sysfs_size(join_path(filesystem, "allocation/metadata/bytes_used"));
  const auto reserve = read_sysfs_size(join_path(filesystem, "allocation/global_rsv_size"));
  return total && used && reserve && *total - *used - *reserve < kLeastMetadataRoom;
}

}  // namespace

bool btrfs_lacks_metadata_room(const std::string& root, const std::string& mount_source) {
  for (const std::string& filesystem : entries_of(join_path(root, "sys/fs/btrfs"))) {
    for (const std::string& device : entries_of(join_path(filesystem, "devices"))) {
      if (is_named_by(device, mount_source))
        return is_metadata_full(filesystem) && is_all_allocated(filesystem);
    }
  }
  return false;
}

}  // namespace barostat::probes
