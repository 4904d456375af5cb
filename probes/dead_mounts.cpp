#include "probes/dead_mounts.h"

#include <sys/stat.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

namespace barostat::probes {
namespace {

struct PathLookUp {
  std::string reached;  // the part of the path that it has come to
  bool started = false;
  bool done = false;
};

struct PathLookUps {
  std::mutex mutex;
  std::condition_variable progress;
  std::list<std::shared_ptr<PathLookUp>> stuck;
};

// Never destroyed, because a stuck thread may wake while the program exits.
PathLookUps& path_look_ups() {
  static auto* const all = new PathLookUps;
  return *all;
}

// Step by step, so that a hang shows which folder is at fault.
void look_up_each_step(const std::string& path, const std::shared_ptr<PathLookUp>& look_up) {
  PathLookUps& all = path_look_ups();
  std::unique_lock lock(all.mutex);
  look_up->started = true;
  all.progress.notify_all();
  bool found = true;
  for (std::size_t end = 0; found && end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string step = path.substr(0, end);
    look_up->reached = step;
    lock.unlock();
    struct stat about {};
    found = stat(step.c_str(), &about) == 0;
    lock.lock();
  }
  look_up->done = true;
  all.stuck.remove(look_up);
  all.progress.notify_all();
}

}  // namespace

bool is_on_dead_mount(const std::string& path, Duration patience) {
  PathLookUps& all = path_look_ups();
  std::unique_lock lock(all.mutex);
  const auto holds_path = [&](const auto& stuck) {
    return (path + "/").starts_with(stuck->reached + "/");
  };
  if (std::any_of(all.stuck.begin(), all.stuck.end(), holds_path)) return true;

  const auto look_up = std::make_shared<PathLookUp>();
  std::thread thread;
  try {
    thread = std::thread(look_up_each_step, path, look_up);
  } catch (const std::system_error&) {
    return false;  // out of PIDs, which says nothing against the mount
  }
  // The wait for a core is not the mount's fault.
  all.progress.wait(lock, [&] { return look_up->started; });
  if (all.progress.wait_for(lock, patience, [&] { return look_up->done; })) {
    thread.join();
    return false;
  }
  thread.detach();
  all.stuck.push_back(look_up);
  return true;
}

}  // namespace barostat::probes
