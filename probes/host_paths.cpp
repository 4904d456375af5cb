#include "probes/host_paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <vector>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::probes {
namespace {

constexpr int kMaxSymlinks = 40;  // as the kernel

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

}  // namespace

std::optional<std::string> path_on_host(const std::string& root, const std::string& path) {
  const std::string prefix = without_closing_slashes(root);
  if (path == prefix) return "/";
  if (!path.starts_with(prefix + "/")) return std::nullopt;
  return path.substr(prefix.size());
}

Result<std::string> resolve_in_root(const std::string& root, const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  const std::string prefix = without_closing_slashes(root);
  const auto inside = path_on_host(root, path);
  if (prefix.empty() || !inside) {
    if (realpath(path.c_str(), buffer.data()) == nullptr) return errno_error(path);
    return std::string(buffer.data());
  }

  std::vector<std::string> steps;
  push_steps(steps, *inside);
  std::string reached = prefix;
  for (int links = 0; !steps.empty();) {
    const std::string step = std::move(steps.back());
    steps.pop_back();
    if (step == "..") {
      if (reached.size() > prefix.size()) reached.resize(reached.rfind('/'));
      continue;
    }
    const std::string next = join_path(reached, step);
    const ssize_t size = readlink(next.c_str(), buffer.data(), buffer.size());
    if (size < 0 && errno != EINVAL) return errno_error(path);
    if (size < 0) {
      reached = next;
      continue;
    }
    if (++links > kMaxSymlinks) return Error{path + ": too many levels of symbolic links", ELOOP};
    const std::string target(buffer.data(), size);
    if (target.starts_with('/')) reached = prefix;
    // A link that was made from outside the root spells the root out.
    push_steps(steps, path_on_host(root, target).value_or(target));
  }
  return reached;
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

}  // namespace barostat::probes
