// Only cgroups and processes that these tests made are ever named to the kill path.
#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "agent/base/files.h"
#include "probes/cgroup_kill.h"
#include "probes/cgroup_tree.h"
#include "probes/features.h"
#include "tests/support/fake_host.h"
#include "tests/support/process.h"
#include "tests/support/wait.h"

namespace barostat::probes {
namespace {

using testing::eventually;

// The parameter says whether the cgroups are in the v2 tree, or in the one that has pids.
class CgroupKill : public ::testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    const CgroupMounts mounts = find_cgroup_mounts("/");
    const bool hybrid_v2 = GetParam() && mounts.version == CgroupVersion::Hybrid;
    const std::string tree = hybrid_v2 ? "/sys/fs/cgroup/unified" : mounts.pids_dir;
    const std::string name = join_path(tree, fmt::format("barostat-test-{}", getpid()));
    if (tree.empty() || mkdir(name.c_str(), 0755) != 0) {
      return testing::skip_or_fail("the right to make a cgroup (root)");
    }
    top = name;
    pod = top + "/kubepods/pod1";
    is_v2 = hybrid_v2 || mounts.version == CgroupVersion::V2;
  }

  void TearDown() override {
    if (top.empty()) return;
    static_cast<void>(kill_cgroup_by_signals(top));
    processes.clear();
    const auto tree = list_cgroup_tree(top);
    for (auto dir = tree.rbegin(); dir != tree.rend(); ++dir) {
      EXPECT_TRUE(eventually([&] { return rmdir(dir->c_str()) == 0; })) << *dir;
    }
  }

  testing::Process& start_in(const std::string& dir, const std::string& script = "exec sleep 600") {
    make_folders(dir).or_throw();
    auto& process = processes.emplace_back(testing::Arguments{
        "sh", "-c", "echo $$ >\"$0/cgroup.procs\" && echo in && { " + script + "; }", dir});
    EXPECT_TRUE(eventually([&] { return !process.out().empty(); }));
    return process;
  }

  [[nodiscard]] PodCgroup cgroup_at(const std::string& dir) const {
    return {.pids_dir = dir, .unified_dir = is_v2 ? dir : ""};
  }
  [[nodiscard]] std::size_t members_of_pod() const {
    return read_tree_members(pod, "cgroup.procs").or_throw().size();
  }

  std::string top;
  std::string pod;
  bool is_v2 = false;
  std::list<testing::Process> processes;
};

TEST_P(CgroupKill, EndsEveryContainerOfThePodAndNoOther) {
  auto& first = start_in(pod + "/a");
  auto& nested = start_in(pod + "/b/inner");
  auto& neighbour = start_in(top + "/kubepods/pod2/a");
  EXPECT_EQ(read_pod_pids(cgroup_at(pod))->threads.count(), 2);
  kill_pod_cgroup({}, cgroup_at(pod)).or_throw();
  EXPECT_EQ(first.wait(), 128 + SIGKILL);
  EXPECT_EQ(nested.wait(), 128 + SIGKILL);
  EXPECT_TRUE(neighbour.running());
}

TEST_P(CgroupKill, SignalsCatchAPodThatIsStillForking) {
  start_in(pod + "/a", "for _ in $(seq 400); do sleep 600 & done; wait");
  ASSERT_TRUE(eventually([&] { return members_of_pod() > 270; }));
  kill_cgroup_by_signals(pod).or_throw();
  EXPECT_TRUE(eventually([&] { return members_of_pod() == 0; }));
  if (const auto limit = read_file(pod + "/pids.max", Bytes(32))) {
    EXPECT_EQ(*limit, "max\n");
  }
}

TEST_P(CgroupKill, RefusesWhatIsNotALivePodsCgroup) {
  auto& container = start_in(pod + "/a");
  auto& lookalike = start_in(top + "/podman");
  for (const std::string& dir : {top, top + "/kubepods", top + "/podman", pod + "/a", pod + "/..",
                                 top + "/kubepods/pod-gone", std::string()}) {
    EXPECT_FALSE(kill_pod_cgroup({}, cgroup_at(dir))) << dir;
  }

  const testing::FakeHost copy;
  const std::string list =
      copy.write("sys/fs/cgroup/kubepods/pod1/cgroup.procs", fmt::format("{}\n", container.pid()));
  EXPECT_FALSE(kill_pod_cgroup({.root = copy.path()}, cgroup_at(parent_folder(list))));
  EXPECT_FALSE(kill_pod_cgroup({.root = copy.path()}, cgroup_at(pod)));
  EXPECT_FALSE(kill_pod_cgroup({}, cgroup_at(parent_folder(list))));
  EXPECT_TRUE(
      testing::holds_for([&] { return container.running() && lookalike.running(); }, 100ms));
}

INSTANTIATE_TEST_SUITE_P(Hierarchies, CgroupKill, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "unified" : "pids"; });

}  // namespace
}  // namespace barostat::probes
