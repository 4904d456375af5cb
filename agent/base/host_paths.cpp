#include "agent/base/host_paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <vector>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat {
namespace {

constexpr std::size_t kMaxSymlinks = 40;  // as the kernel

std::string without_closing_slashes(const std::string& path) {
  return path.substr(0, path.find_last_not_of('/') + 1);
}

// The next step ends up last.
void push_steps(std::vector<std::string>& steps, std::string_view path) {
  const auto names = split(path, '/');
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    if (!name->empty() && *name != ".") steps.emplace_back(*name);
  }
}

struct PathWalk {
  std::string reached;             // the end of the path, or the last step that exists
  std::vector<std::string> links;  // that were followed
  std::vector<std::string> looked_up;
  int error_code = 0;
};

PathWalk walk_path(const std::string& root, const std::string& path_inside) {
  std::array<char, PATH_MAX> buffer;
  const std::string prefix = without_closing_slashes(root);
  std::vector<std::string> steps;
  push_steps(steps, path_inside);
  PathWalk walk{prefix};
  while (!steps.empty() && walk.error_code == 0) {
    const std::string step = std::move(steps.back());
    steps.pop_back();
    if (step == "..") {
      if (walk.reached.size() > prefix.size()) walk.reached.resize(walk.reached.rfind('/'));
      continue;
    }
    const std::string next = walk.reached + "/" + step;
    walk.looked_up.push_back(next);
    const ssize_t size = readlink(next.c_str(), buffer.data(), buffer.size());
    if (size < 0 && errno == EINVAL) {
      walk.reached = next;
    } else if (size < 0) {
      walk.error_code = errno;
    } else if (walk.links.size() == kMaxSymlinks) {
      walk.error_code = ELOOP;
    } else {
      walk.links.push_back(next);
      const std::string target(buffer.data(), size);
      if (target.starts_with('/')) walk.reached = prefix;
      // A link that was made from outside the root spells the root out.
      push_steps(steps, path_on_host(root, target).value_or(target));
    }
  }
  return walk;
}

PathWalk walk_any_path(const std::string& root, const std::string& path) {
  const auto inside = path_on_host(root, path);
  std::error_code ignored;
  return inside ? walk_path(root, *inside)
                : walk_path("/", std::filesystem::absolute(path, ignored));
}

WallTime wall_time_of(const timespec& time) {
  return WallTime(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec / 1000));
}

WallTime entry_changed_at(const std::string& path) {
  struct stat about {};
  if (lstat(path.c_str(), &about) != 0) return {};
  // An archive can bring any mtime with it, and one in the future dates no change.
  const bool plausible = about.st_mtim.tv_sec > 0 && about.st_mtim.tv_sec <= std::time(nullptr);
  return std::max(wall_time_of(about.st_ctim),
                  plausible ? wall_time_of(about.st_mtim) : WallTime());
}

}  // namespace

std::optional<std::string> path_on_host(const std::string& root, const std::string& path) {
  const std::string prefix = without_closing_slashes(root);
  if (path == prefix) return "/";
  if (!path.starts_with(prefix + "/")) return std::nullopt;
  return path.substr(prefix.size());
}

Result<std::string> resolve_in_root(const std::string& root, const std::string& path) {
  const auto inside = path_on_host(root, path);
  if (without_closing_slashes(root).empty() || !inside) return real_path(path);
  PathWalk walk = walk_path(root, *inside);
  if (walk.error_code == ELOOP) return Error{path + ": too many levels of symbolic links", ELOOP};
  errno = walk.error_code;
  if (walk.error_code != 0) return errno_error(path);
  return std::move(walk.reached);
}

std::string as_host_opens(const std::string& root, const std::string& path) {
  const auto inside = path_on_host(root, path);
  if (without_closing_slashes(root).empty() || !inside) return path;
  const PathWalk walk = walk_path(root, *inside);
  if (walk.error_code == 0) return walk.reached;
  // The kernel would follow a link that leads nowhere here to whatever is outside the root.
  return walk.links.empty() ? path : walk.looked_up.back();
}

std::vector<std::string> steps_to(const std::string& root, const std::string& path) {
  return walk_any_path(root, path).looked_up;
}

WallTime last_change_of(const std::string& root, const std::string& path) {
  const PathWalk walk = walk_any_path(root, path);
  WallTime newest = entry_changed_at(walk.reached.empty() ? "/" : walk.reached);
  for (const std::string& link : walk.links) newest = std::max(newest, entry_changed_at(link));
  return newest;
}

Result<NearestPath> resolve_nearest(const std::string& root, const std::string& path) {
  const auto resolved = resolve_in_root(root, path);
  if (resolved) return NearestPath{*resolved, false};
  const std::string child = without_closing_slashes(path);
  const std::string parent = parent_folder(child);
  if (resolved.error().system_code != ENOENT || parent.size() >= child.size() ||
      child == without_closing_slashes(root)) {
    return resolved.error();
  }
  auto above = resolve_nearest(root, parent);
  if (!above) return above;
  struct stat link {};
  const std::string entry = join_path(above->path, child.substr(child.rfind('/') + 1));
  if (!above->is_parent && lstat(entry.c_str(), &link) == 0) {
    return Error{path + ": a symbolic link whose target is missing", ENOENT};
  }
  return NearestPath{above->path, true};
}

bool says_missing(const Error& error) {
  return error.system_code == ENOENT || error.system_code == ENOTDIR || error.system_code == ELOOP;
}

}  // namespace barostat
