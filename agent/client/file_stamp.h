#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>

namespace barostat::client {

// Changes when a file is written, replaced, made or removed, or its symlink is repointed.
struct FileStamp {
  std::string path;
  std::uint64_t inode = 0;
  std::int64_t size = -1;
  std::int64_t changed_ns = 0;

  bool operator==(const FileStamp&) const = default;
};

inline FileStamp stamp_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {.path = path};
  return {path, status.st_ino, status.st_size,
          status.st_ctim.tv_sec * std::int64_t{1'000'000'000} + status.st_ctim.tv_nsec};
}

}  // namespace barostat::client
