#include "tests/support/own_cgroups.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "agent/base/files.h"
#include "agent/killing/cgroup_kill.h"
#include "probes/cgroup_tree.h"
#include "probes/features.h"
#include "tests/support/wait.h"

namespace barostat::testing {

Arguments with_covers(const Arguments& covers) {
  const char* script = R"(while [ "$1" != -- ]; do mount --rbind "$1" "$2" || exit; shift 2; done
                          shift; exec "$@")";
  return Arguments{"unshare", "--mount", "sh", "-c", script, "confine"} + covers + Arguments{"--"};
}

OwnCgroups::OwnCgroups() {
  const probes::CgroupMounts mounts = probes::find_cgroup_mounts("/");
  Arguments trees{mounts.memory_dir};
  if (mounts.pids_dir != mounts.memory_dir) trees.push_back(mounts.pids_dir);
  for (const std::string& tree : trees) {
    const std::string top = join_path(tree, fmt::format("barostat-own-{}", getpid()));
    if (tree.empty() || mkdir(top.c_str(), 0755) != 0) {
      for (const std::string& made : std::exchange(tops_, {})) rmdir(made.c_str());
      skip_or_fail("the right to make memory and pids cgroups (root)");
      return;
    }
    tops_.push_back(top);
  }
}

OwnCgroups::~OwnCgroups() {
  for (const std::string& top : tops_) static_cast<void>(killing::kill_cgroup_by_signals(top));
  processes_.clear();
  for (const std::string& top : tops_) {
    const auto tree = probes::list_cgroup_tree(top);
    for (auto dir = tree.rbegin(); dir != tree.rend(); ++dir) {
      EXPECT_TRUE(eventually([&] { return rmdir(dir->c_str()) == 0; })) << *dir;
    }
  }
}

Process& OwnCgroups::start_in(const std::string& cgroup, const std::string& on_signal) {
  Arguments dirs;
  for (std::string dir : tops_) {
    for (const auto& step : std::filesystem::path(cgroup)) {
      if (tops_.size() == 1) std::ofstream(dir + "/cgroup.subtree_control") << "+memory +pids";
      dir = join_path(dir, step.string());
      make_folders(dir).or_throw();
    }
    dirs.push_back(dir);
  }
  const char* script = R"(for dir; do echo $$ >"$dir/cgroup.procs" || exit; done
                          trap "$0" USR1; echo in; while :; do sleep 600 & wait $!; done)";
  Process& process = processes_.emplace_back(Arguments{"bash", "-c", script, on_signal} + dirs);
  EXPECT_TRUE(eventually([&] { return !process.out().empty(); })) << process.err();
  return process;
}

Arguments OwnCgroups::confine(const Arguments& covers) const {
  Arguments mounts = covers;
  if (tops_.size() == 1) {
    mounts = mounts + Arguments{tops_[0], "/sys/fs/cgroup"};
  } else {
    for (const char* name : {"memory", "pids"}) make_folders(scratch_.path(name)).or_throw();
    mounts = mounts + Arguments{tops_[0],        scratch_.path("memory"),
                                tops_[1],        scratch_.path("pids"),
                                scratch_.path(), "/sys/fs/cgroup"};
  }
  return with_covers(mounts);
}

void OwnCgroups::move(const std::string& from, const std::string& to) const {
  for (const std::string& top : tops_) {
    make_folders(join_path(top, to)).or_throw();
    for (const int pid : probes::read_members(join_path(top, from), "cgroup.procs").or_throw()) {
      std::ofstream(join_path(top, to + "/cgroup.procs")) << pid;
    }
    EXPECT_EQ(rmdir(join_path(top, from).c_str()), 0);
  }
}

}  // namespace barostat::testing
