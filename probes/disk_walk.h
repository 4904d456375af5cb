#pragma once

#include <cstdint>
#include <string>

#include "agent/base/result.h"
#include "probes/pod_usage.h"

namespace barostat::probes {

struct WalkBounds {
  std::int64_t files = 250'000;  // whose size is asked; the rest only count as inodes
  std::int64_t folders = 250'000;
  std::int64_t names = 20'000'000;
  int depth = 64;  // each level holds a descriptor
};

struct TreeUse {
  DiskUse use;
  bool partial = false;
};

// The allocated blocks and the inodes of a folder and all below it, with hard links counted once.
// Follows no symlink, not even `path` itself, and enters no mount below `path`.
Result<TreeUse> measure_tree(const std::string& path, const WalkBounds& bounds = {});

}  // namespace barostat::probes
