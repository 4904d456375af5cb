#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/base/result.h"
#include "agent/base/units.h"

namespace barostat {

// What the host calls `path`. None if it does not lie under `root`.
std::optional<std::string> path_on_host(const std::string& root, const std::string& path);

// `path` with every symlink followed. If it lies under `root`, links are read as the host would
// read them: an absolute one starts at `root`, and ".." stops there.
Result<std::string> resolve_in_root(const std::string& root, const std::string& path);

// The same, for a caller that opens it next, and so meets any error then.
std::string as_host_opens(const std::string& root, const std::string& path);

// As resolve_in_root, or the nearest parent that exists. A symlink that leads nowhere is still an
// error: it names a disk that is not there, and its parent says nothing about that disk.
struct NearestPath {
  std::string path;
  bool is_parent = false;
};
Result<NearestPath> resolve_nearest(const std::string& root, const std::string& path);

// Each folder, symlink and file that is looked up on the way to `path`, as far as the first that
// is missing.
std::vector<std::string> steps_to(const std::string& root, const std::string& path);

// When `path`, or a symlink on the way to it, last changed. For a missing path the last folder on
// the way counts, since a removal changes that.
WallTime last_change_of(const std::string& root, const std::string& path);

// Whether the error says that there is no such file, as opposed to a failure to find out.
bool says_missing(const Error& error);

}  // namespace barostat
