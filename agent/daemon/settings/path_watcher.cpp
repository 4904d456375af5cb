#include "agent/daemon/settings/path_watcher.h"

#include <fnmatch.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "agent/base/host_paths.h"
#include "probes/dead_mounts.h"

namespace barostat::daemon {
namespace {

constexpr std::uint32_t kEntryChanges =
    IN_CREATE | IN_DELETE | IN_MOVE | IN_CLOSE_WRITE | IN_ATTRIB | IN_ONLYDIR;

bool is_among(const char* name, const std::set<std::string>& patterns) {
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    return pattern == name || fnmatch(pattern.c_str(), name, 0) == 0;
  });
}

}  // namespace

PathWatcher::PathWatcher() : events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

Result<bool> PathWatcher::follow(const std::string& host_root, const std::set<std::string>& paths) {
  if (!events_)
    return Error{"no inotify instance is to be had; raise fs.inotify.max_user_instances"};
  std::map<std::string, std::set<std::string>> by_folder;
  for (const std::string& path : paths) {
    if (probes::is_on_dead_mount(path)) continue;
    for (const std::string& step : steps_to(host_root, path)) {
      by_folder[parent_folder(step)].insert(step.substr(step.rfind('/') + 1));
    }
  }
  std::map<int, std::set<std::string>> names;
  bool out_of_watches = false;
  for (const auto& [folder, in_folder] : by_folder) {
    const int watch = inotify_add_watch(fd(), folder.c_str(), kEntryChanges);
    if (watch >= 0) names[watch].insert(in_folder.begin(), in_folder.end());
    out_of_watches |= watch < 0 && (errno == ENOSPC || errno == ENOMEM);
  }

  const std::lock_guard lock(mutex_);
  const bool more = std::any_of(names.begin(), names.end(), [&](const auto& entry) {
    const auto old = names_.find(entry.first);
    return old == names_.end() || !std::includes(old->second.begin(), old->second.end(),
                                                 entry.second.begin(), entry.second.end());
  });
  for (const auto& entry : names_) {
    if (!names.contains(entry.first)) inotify_rm_watch(fd(), entry.first);
  }
  names_ = std::move(names);
  if (out_of_watches)
    return Error{"no inotify watch is to be had; raise fs.inotify.max_user_watches"};
  return more;
}

bool PathWatcher::take_news() {
  alignas(inotify_event) std::array<char, 4096> buffer;
  const ssize_t length = read(fd(), buffer.data(), buffer.size());
  const std::lock_guard lock(mutex_);
  bool news = false;
  for (ssize_t at = 0; at < length;) {
    const auto* event = reinterpret_cast<const inotify_event*>(&buffer.at(at));
    const auto watched = names_.find(event->wd);
    news |= (event->mask & (IN_Q_OVERFLOW | IN_UNMOUNT)) != 0 ||
            (event->len > 0 && watched != names_.end() && is_among(event->name, watched->second));
    at += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
  }
  return news;
}

}  // namespace barostat::daemon
