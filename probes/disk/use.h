#pragma once

#include <algorithm>
#include <cstdint>

#include "agent/base/units.h"

struct statx;

namespace barostat::probes {

struct DiskUse {
  Bytes bytes;
  Amount inodes;

  bool operator==(const DiskUse&) const = default;
  friend DiskUse operator+(DiskUse a, DiskUse b) {
    return {a.bytes + b.bytes, a.inodes + b.inodes};
  }
  friend DiskUse operator-(DiskUse a, DiskUse b) {
    return {a.bytes - b.bytes, a.inodes - b.inodes};
  }
  DiskUse& operator+=(DiskUse other) { return *this = *this + other; }
  DiskUse& operator-=(DiskUse other) { return *this = *this - other; }
};

// These three take bytes and inodes each by itself.
inline DiskUse least_of(DiskUse a, DiskUse b) {
  return {std::min(a.bytes, b.bytes), std::min(a.inodes, b.inodes)};
}
inline DiskUse most_of(DiskUse a, DiskUse b) {
  return {std::max(a.bytes, b.bytes), std::max(a.inodes, b.inodes)};
}
inline DiskUse distance_between(DiskUse a, DiskUse b) { return most_of(a - b, b - a); }

// In bytes or in inodes.
inline bool exceeds(DiskUse use, DiskUse bound) { return most_of(use, bound) != bound; }

struct FileId {
  std::uint32_t device_major = 0;
  std::uint32_t device_minor = 0;
  std::uint64_t inode = 0;

  auto operator<=>(const FileId&) const = default;
};

FileId id_of(const struct statx& file);
bool on_same_device(const struct statx& one, const struct statx& other);
// Its allocated blocks, and one inode.
DiskUse use_of(const struct statx& file);

}  // namespace barostat::probes
