#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "agent/base/files.h"
#include "probes/host_services.h"
#include "probes/pod_usage.h"
#include "tests/support/temp_dir.h"
#include "tests/support/wait.h"

namespace barostat::probes {
namespace {

using CgroupNames = std::vector<std::string>;

CgroupNames cgroup_names_in(const std::map<std::string, PodCgroup>& cgroups) {
  CgroupNames names;
  for (const auto& [name, cgroup] : cgroups) names.push_back(name);
  return names;
}

// The parameter says whether the host has cgroup v2.
class Consumers : public ::testing::TestWithParam<bool> {
 protected:
  Consumers() {
    if (GetParam()) host.write("sys/fs/cgroup/cgroup.controllers", "memory pids\n");
  }

  void add_cgroup(const std::string& path, const std::string& members = "") const {
    const std::string memory =
        join_path(GetParam() ? "sys/fs/cgroup" : "sys/fs/cgroup/memory", path);
    const std::string pids = join_path(GetParam() ? "sys/fs/cgroup" : "sys/fs/cgroup/pids", path);
    host.write(memory + (GetParam() ? "/memory.current" : "/memory.usage_in_bytes"), "50\n");
    host.write(memory + "/memory.stat", GetParam() ? "anon 30\n" : "total_rss 30\n");
    host.write(pids + "/pids.current", "9\n");
    host.write(pids + "/cgroup.procs", members);
  }

  void add_process(int pid, const std::string& name, int oom_score_adj = 0) const {
    host.write(fmt::format("proc/{}/status", pid), fmt::format("Name:\t{}\n", name));
    host.write(fmt::format("proc/{}/oom_score_adj", pid), fmt::format("{}\n", oom_score_adj));
  }

  [[nodiscard]] std::string why_spared(const std::string& members) const {
    add_cgroup("system.slice/a.service", members);
    return why_untouchable(layout, find_service_cgroups(layout).at("system.slice/a.service"));
  }

  // Above the kernel's limit, so that none is the test's own.
  static constexpr int kPid = 5000000;
  testing::TempDir host;
  HostLayout layout{.root = host.path()};
};

TEST_P(Consumers, ContainersAreTheChildrenWithProcessesLessTheSandbox) {
  add_process(10, "pause", -998);
  add_process(11, "conmon", -1000);
  add_process(12, "guaranteed", -997);
  add_process(13, "runsc", -998);
  add_process(14, "runsc", -998);
  for (const std::string pod : {"kubepods/pod1", "kubepods.slice/kubepods-pod2.slice"}) {
    add_cgroup(pod + "/pause", "10\n");
    add_cgroup(pod + "/crio-conmon-a.scope", "11\n");
    add_cgroup(pod + "/crio-a.scope");
    add_cgroup(pod + "/crio-a.scope/container", "12\n");
    add_cgroup(pod + "/gvisor", "13\n14\n");
    add_cgroup(pod + "/ended");
  }
  for (const char* uid : {"1", "2"}) {
    const auto containers = find_container_cgroups(layout, find_pod_cgroups(layout).at(uid));
    ASSERT_EQ(cgroup_names_in(containers), (CgroupNames{"crio-a.scope", "gvisor"}));
    EXPECT_EQ(read_pod_memory(containers.at("gvisor"))->held.count(), 30);
    EXPECT_EQ(read_pod_pids(containers.at("gvisor"))->threads.count(), 9);
  }
  EXPECT_TRUE(find_container_cgroups(layout, {}).empty());
}

TEST_P(Consumers, ServicesAreTheUnitsOutsideThePodsTree) {
  for (const char* path : {"init.scope", "system.slice/backup.service/inner.service",
                           "system.slice/a.mount", "user.slice/user-0.slice/session-1.scope",
                           "other/b.service", "kubepods.slice/kubepods-pod1.slice/crio-a.scope",
                           "system.slice/node.service/kubepods/pod2"}) {
    add_cgroup(path);
  }
  layout.cgroup_root = "/system.slice/node.service";
  EXPECT_EQ(cgroup_names_in(find_service_cgroups(layout)),
            (CgroupNames{"init.scope", "system.slice/backup.service",
                         "user.slice/user-0.slice/session-1.scope"}));
  EXPECT_EQ(read_pod_memory(find_service_cgroups(layout).at("init.scope"))->held.count(), 30);
}

TEST_P(Consumers, AServiceThatTheNodeNeedsIsUntouchable) {
  const std::string with_one_that_ended = fmt::format("{}\n{}\n", kPid + 1, kPid);
  for (const std::string name : {"kubelet", "k3s-server", "rke2", "k0s", "kubelite", "k8sd",
                                 "containerd-shim", "crio", "dockerd", "cri-dockerd"}) {
    add_process(kPid, name);
    EXPECT_EQ(why_spared(with_one_that_ended), "it runs " + name);
  }
  add_process(kPid, "sshd", -1);
  EXPECT_EQ(why_spared(with_one_that_ended), "its process sshd has an oom_score_adj of -1");
  add_process(kPid, "kubectl");
  EXPECT_EQ(why_spared(with_one_that_ended), "");
  EXPECT_EQ(why_spared("1\n"), "it holds PID 1");
  EXPECT_EQ(why_spared(fmt::format("{}\n", getpid())), "it holds barostat itself");
}

TEST_P(Consumers, AServiceInDoubtIsUntouchable) {
  EXPECT_EQ(why_spared("12"), "its processes cannot be listed");
  EXPECT_NE(why_spared("0\n"), "");
  EXPECT_NE(why_untouchable(layout, {}), "");
  add_process(kPid, "backup");
  host.write(fmt::format("proc/{}/oom_score_adj", kPid), "");
  EXPECT_EQ(why_spared(fmt::format("{}\n", kPid)), "one of its processes cannot be read");
}

TEST_P(Consumers, ManagedOomPreferenceMakesAServiceUntouchable) {
  const std::string dir = host.path(GetParam() ? "sys/fs/cgroup/system.slice/a.service"
                                               : "sys/fs/cgroup/unified/system.slice/a.service");
  make_folders(dir).or_throw();
  for (const char* mark : {"user.oomd_avoid", "user.oomd_omit"}) {
    if (setxattr(dir.c_str(), mark, "1", 1, 0) != 0) {
      return testing::skip_or_fail("a filesystem with extended attributes");
    }
    EXPECT_EQ(why_spared(""), "it has ManagedOOMPreference set");
    removexattr(dir.c_str(), mark);
    EXPECT_EQ(why_spared(""), "");
  }
}

TEST_P(Consumers, AHostProcessNamesItsCgroup) {
  add_process(kPid, "backup");
  host.write(fmt::format("proc/{}/cgroup", kPid), "0::/system.slice/backup.service\n");
  EXPECT_EQ(list_host_processes(host.path()).at(0).cgroup, "0::/system.slice/backup.service\n");
}

INSTANTIATE_TEST_SUITE_P(Versions, Consumers, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "v2" : "v1"; });

}  // namespace
}  // namespace barostat::probes
