#include <random>
#include <thread>

#include "agent/base/clock.h"
#include "tests/bench/figures.h"
#include "tests/support/control_plane.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

double milliseconds_since(Instant start) { return seconds_of(monotonic_now() - start) * 1000; }

class Latency : public ClusterTest {
 protected:
  static void measure_crossings(const std::string& node, const std::string& kubeconfig,
                                const std::string& taint) {
    const FakeHost host;
    host.set_memory_available(mebibytes(550));
    const RunningDaemon daemon(
        host, {"--kubeconfig", kubeconfig, "--node-name", node, "--taint-keys",
               taint.starts_with("barostat/") ? "own" : "auto", "--eviction-hard",
               "memory.available<500Mi", "--eviction-pressure-transition-period", "1ms"});
    ASSERT_TRUE(eventually([&] { return daemon.metric("barostat_taints_permitted") == 1; }));
    std::mt19937 random(1);
    std::vector<double> delays_ms;
    for (int crossing = 0; crossing < 100; ++crossing) {
      // At any phase of the daemon's sampling.
      std::this_thread::sleep_for(200ms + 1ms * (random() % 200));
      const Instant crossed = monotonic_now();
      host.set_memory_available(mebibytes(450));
      while (!cluster().has_taint(node, taint)) {
        ASSERT_LT(monotonic_now() - crossed, 60s);
        std::this_thread::sleep_for(2ms);
      }
      delays_ms.push_back(milliseconds_since(crossed));
      host.set_memory_available(mebibytes(550));
      ASSERT_TRUE(eventually([&] { return cluster().taints(node).empty(); }));
    }
    report("crossing to " + taint.substr(0, taint.find('/')) + " taint, median",
           percentile(delays_ms, 50), "ms", 40);
    report("the same, p99", percentile(delays_ms, 99), "ms", 250);
  }
};

TEST_F(Latency, StandardKeys) {
  cluster().add_node("bare");
  measure_crossings("bare", cluster().admin_kubeconfig(),
                    "node.kubernetes.io/memory-pressure:NoSchedule");
}

TEST_F(Latency, OwnKeysOnANodeCredential) {
  cluster().add_node("edge", "v1.34.3");
  const Arguments setup{"setup", "--kubeconfig", cluster().admin_kubeconfig()};
  ASSERT_EQ(run_barostat(setup + Arguments{"--taint-keys", "own"}).status, 0);
  measure_crossings("edge", cluster().node_kubeconfig("edge"),
                    "barostat/memory-pressure:NoSchedule");
  EXPECT_EQ(run_barostat(setup + Arguments{"--remove"}).status, 0);
}

}  // namespace
}  // namespace barostat::testing
