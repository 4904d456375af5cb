#pragma once

#include <string_view>

namespace barostat {

// Why a filesystem takes no writes, whatever room it shows. No eviction mends any of these.
enum class FilesystemFault { None, ReadOnly, ShutDown, NoMetadataRoom };

// What follows the filesystem's name in a sentence.
constexpr std::string_view describe_fault(FilesystemFault fault) {
  switch (fault) {
    case FilesystemFault::None: break;
    case FilesystemFault::ReadOnly: return "is read-only";
    case FilesystemFault::ShutDown: return "has shut down, and gives I/O errors";
    case FilesystemFault::NoMetadataRoom: return "has no room left for metadata";
  }
  return "";
}

}  // namespace barostat
