#include <random>

#include "agent/base/clock.h"
#include "agent/policy/eviction/ranking.h"
#include "probes/pod_usage.h"
#include "tests/bench/figures.h"
#include "tests/support/fake_host.h"

namespace barostat::testing {
namespace {

TEST(Ranking, ElevenHundredPods) {
  const FakeHost host;
  std::mt19937 random(1);
  std::vector<Pod> pods(1100);
  for (std::size_t at = 0; at < pods.size(); ++at) {
    Pod& pod = pods[at];
    pod.host_uid = fmt::format("{:08x}-0000-4000-8000-{:012x}", random(), at);
    pod.ref = {"default", fmt::format("pod-{}", at), pod.host_uid};
    pod.qos = Qos::Burstable;
    pod.priority = static_cast<int>(random() % 3);
    pod.memory_request = mebibytes(static_cast<int>(random() % 100));
    const std::string cgroup = "sys/fs/cgroup/kubepods/burstable/pod" + pod.host_uid;
    const auto used = mebibytes(static_cast<int>(random() % 200)).count();
    host.write(cgroup + "/memory.current", fmt::format("{}\n", used));
    host.write(cgroup + "/memory.stat", fmt::format("anon {}\nshmem 0\ninactive_file 0\n", used));
  }

  std::vector<double> times_ms;
  for (int round = 0; round < 20; ++round) {
    const Instant start = monotonic_now();
    policy::Usage usage;
    for (const auto& [uid, cgroup] : probes::find_pod_cgroups({.root = host.path()})) {
      usage[{policy::Kind::Pod, uid}] =
          policy::Use{.reclaimable = amount_of(probes::read_pod_memory(cgroup)->held)};
    }
    const auto ranking = policy::rank_pods(pods, usage, Resource::Memory, {});
    times_ms.push_back(seconds_of(monotonic_now() - start) * 1000);
    ASSERT_EQ(usage.size(), pods.size());
    ASSERT_EQ(ranking.size(), pods.size());
  }
  report("finding, measuring and ranking 1,100 pods, median", percentile(times_ms, 50), "ms", 50);
}

}  // namespace
}  // namespace barostat::testing
