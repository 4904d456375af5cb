// Only cgroups and processes that these tests made are ever named to the kill path.
#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <list>

#include "agent/base/files.h"
#include "agent/killing/cgroup_kill.h"
#include "agent/killing/targets.h"
#include "probes/cgroup_tree.h"
#include "probes/features.h"
#include "probes/host_services.h"
#include "tests/support/fake_host.h"
#include "tests/support/mounts.h"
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
    static_cast<void>(killing::kill_cgroup_by_signals(top));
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

TEST_P(CgroupKill, EndsOneContainerAndNoOther) {
  auto& first = start_in(pod + "/a/one");
  auto& second = start_in(pod + "/a/two");
  auto& sidecar = start_in(pod + "/b");
  auto& neighbour = start_in(top + "/kubepods/pod2/a");
  EXPECT_EQ(read_pod_pids(find_container_cgroups({}, cgroup_at(pod)).at("a"))->threads.count(), 2);
  killing::kill_container_cgroup({}, cgroup_at(pod), "a").or_throw();
  EXPECT_EQ(first.wait(), 128 + SIGKILL);
  EXPECT_EQ(second.wait(), 128 + SIGKILL);
  EXPECT_TRUE(sidecar.running() && neighbour.running());

  EXPECT_EQ(killing::kill_container_cgroup({}, cgroup_at(pod), "a").error().system_code, ENOENT);
  EXPECT_EQ(killing::kill_container_cgroup({}, cgroup_at(pod), "gone").error().system_code, ENOENT);
  EXPECT_EQ(killing::kill_container_cgroup({}, cgroup_at(pod + "-gone"), "a").error().system_code,
            ENOENT);
}

TEST_P(CgroupKill, EndsAWholePodOnlyIfNoChildHasAProcess) {
  auto& container = start_in(pod + "/a");
  EXPECT_FALSE(killing::kill_pod_cgroup({}, cgroup_at(pod)));

  const std::string flat = top + "/kubepods/pod2";
  make_folders(flat + "/empty").or_throw();
  auto& direct = start_in(flat);
  killing::kill_pod_cgroup({}, cgroup_at(flat)).or_throw();
  EXPECT_EQ(direct.wait(), 128 + SIGKILL);
  EXPECT_TRUE(container.running());
}

TEST_P(CgroupKill, SparesTheSandboxAndAServiceThatTheKernelWouldSpare) {
  const std::string service = top + "/system.slice/a.service";
  auto& pause = start_in(pod + "/pause");
  auto& daemon = start_in(service);
  // Lowering the real value takes CAP_SYS_RESOURCE, which a container lacks.
  if (!testing::enter_private_mounts()) return;
  const testing::TempDir proc;
  proc.write("status", "Name:\tsleep\n");
  proc.write("oom_score_adj", "-998\n");
  const auto over_pause =
      testing::ScopedMount::bind(proc.path(), fmt::format("/proc/{}", pause.pid()));
  const auto over_daemon =
      testing::ScopedMount::bind(proc.path(), fmt::format("/proc/{}", daemon.pid()));
  EXPECT_FALSE(killing::kill_container_cgroup({}, cgroup_at(pod), "pause"));
  EXPECT_FALSE(killing::kill_largest_process({}, cgroup_at(service), false));
  EXPECT_TRUE(testing::holds_for([&] { return pause.running() && daemon.running(); }, 100ms));
}

TEST_P(CgroupKill, EndsTheLargestProcessOfAServiceAndNoOther) {
  const std::string service = top + "/system.slice/a.service";
  auto& small = start_in(service);
  auto& large = start_in(service, "text=$(printf %4000000s); echo full; kill -STOP $$");
  ASSERT_TRUE(eventually([&] { return large.out().ends_with("full\n"); }));
  EXPECT_EQ(killing::kill_largest_process({}, cgroup_at(service), false).or_throw().pid,
            large.pid());
  EXPECT_EQ(large.wait(), 128 + SIGKILL);
  EXPECT_TRUE(small.running());

  EXPECT_EQ(killing::kill_largest_process({}, cgroup_at(service), true).or_throw().pid,
            small.pid());
  EXPECT_EQ(small.wait(), 128 + SIGKILL);
  for (const std::string& dir : {service, top + "/gone.service"}) {
    EXPECT_EQ(killing::kill_largest_process({}, cgroup_at(dir), false).error().system_code, ENOENT)
        << dir;
  }
}

TEST_P(CgroupKill, RefusesWhatIsNotALiveServicesCgroup) {
  const std::string service = top + "/system.slice/a.service";
  auto& daemon = start_in(service);
  auto& container = start_in(pod + "/a.scope");
  EXPECT_FALSE(killing::kill_largest_process({}, cgroup_at(top + "/system.slice"), false));
  EXPECT_FALSE(killing::kill_largest_process({}, cgroup_at(pod + "/a.scope"), false));

  const testing::FakeHost copy;
  const std::string list =
      copy.write("sys/fs/cgroup/a.service/cgroup.procs", fmt::format("{}\n", daemon.pid()));
  EXPECT_FALSE(killing::kill_largest_process({.root = copy.path()}, cgroup_at(service), false));
  EXPECT_FALSE(killing::kill_largest_process({}, cgroup_at(parent_folder(list)), false));
  EXPECT_TRUE(testing::holds_for([&] { return daemon.running() && container.running(); }, 100ms));
}

TEST_P(CgroupKill, SignalsCatchAPodThatIsStillForking) {
  start_in(pod + "/a", "for _ in $(seq 400); do sleep 600 & done; wait");
  ASSERT_TRUE(eventually([&] { return members_of_pod() > 270; }));
  killing::kill_cgroup_by_signals(pod).or_throw();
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
    EXPECT_FALSE(killing::kill_pod_cgroup({}, cgroup_at(dir))) << dir;
    EXPECT_FALSE(killing::kill_container_cgroup({}, cgroup_at(dir), "a")) << dir;
  }
  for (const char* name : {"", ".", "..", "a/", "../pod1"}) {
    EXPECT_FALSE(killing::kill_container_cgroup({}, cgroup_at(pod), name)) << name;
  }

  const testing::FakeHost copy;
  const std::string list =
      copy.write("sys/fs/cgroup/kubepods/pod1/cgroup.procs", fmt::format("{}\n", container.pid()));
  EXPECT_FALSE(killing::kill_pod_cgroup({.root = copy.path()}, cgroup_at(parent_folder(list))));
  EXPECT_FALSE(killing::kill_container_cgroup({.root = copy.path()}, cgroup_at(pod), "a"));
  EXPECT_FALSE(killing::kill_pod_cgroup({}, cgroup_at(parent_folder(list))));
  EXPECT_TRUE(
      testing::holds_for([&] { return container.running() && lookalike.running(); }, 100ms));
}

INSTANTIATE_TEST_SUITE_P(Hierarchies, CgroupKill, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "unified" : "pids"; });

}  // namespace
}  // namespace barostat::probes
