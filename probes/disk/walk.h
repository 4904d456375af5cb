#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "agent/base/result.h"
#include "probes/disk/progress.h"
#include "probes/disk/use.h"

namespace barostat::probes {

struct WalkBounds {
  std::int64_t files = 1'000'000;  // whose size is asked; the rest only count as inodes
  std::int64_t folders = 250'000;
  std::int64_t names = 20'000'000;
  int depth = 64;                 // of one descent: each level holds a descriptor
  std::size_t descents = 64;      // that wait to go on from there, each with a descriptor
  bool may_be_cut_short = false;  // at the deadline of its progress, with ETIMEDOUT
};

struct Landmarks {
  std::set<FileId> tops;    // of trees that are measured by themselves, and so are not entered
  std::set<FileId> sought;  // files to report, if they are met
};

struct TreeUse {
  DiskUse use;
  bool partial = false;  // the walk hit a bound: the tree holds this much at least
  std::map<FileId, DiskUse> found;
};

// The allocated blocks and the inodes of a folder and all below it, with hard links counted once.
// Follows no symlink, not even `path` itself, and enters no mount of another folder below `path`.
Result<TreeUse> measure_tree(const std::string& path, const WalkBounds& bounds,
                             const Landmarks& landmarks, WalkProgress& progress);

// Asks no server and triggers no automount, so that a dead mount does no harm. Sets errno.
bool look_at_entry(int folder, const char* name, struct statx& about, bool follow_link = false);

}  // namespace barostat::probes
