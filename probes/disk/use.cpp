#include "probes/disk/use.h"

#include <sys/stat.h>

namespace barostat::probes {

FileId id_of(const struct statx& file) {
  return {file.stx_dev_major, file.stx_dev_minor, file.stx_ino};
}

bool on_same_device(const struct statx& one, const struct statx& other) {
  return one.stx_dev_major == other.stx_dev_major && one.stx_dev_minor == other.stx_dev_minor;
}

DiskUse use_of(const struct statx& file) {
  constexpr Bytes kStatBlock(512);
  return {kStatBlock * static_cast<std::int64_t>(file.stx_blocks), Amount(1)};
}

}  // namespace barostat::probes
