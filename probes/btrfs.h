#pragma once

#include <string>

namespace barostat::probes {

// btrfs keeps metadata apart from data. Once its metadata is full and every device is allocated,
// each write fails, while statvfs may still show room. False if that cannot be read.
bool btrfs_lacks_metadata_room(const std::string& root, const std::string& mount_source);

}  // namespace barostat::probes
