// One resource's eviction never waits for another's.
#include <gtest/gtest.h>

#include "tests/support/credential_files.h"
#include "tests/support/fake_pods.h"
#include "tests/support/growing_pod.h"
#include "tests/support/running_daemon.h"
#include "tests/support/scripted_api.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

TEST(EvictionLanes, AThreadLeakGoesWhileTheMemoryVictimIsRefusedOrHangs) {
  for (const bool hangs : {false, true}) {
    const FakePod large{"large"};
    const FakePod spawner{"spawner", Qos::Guaranteed};
    const FakeHost host;
    ScriptedApi api(Json::array({large.manifest("edge"), spawner.manifest("edge")}));
    api.set_fault([hangs](const SeenRequest& request, const Peer& peer) {
      if (!request.mentions("/large/eviction")) return false;
      if (!hangs) peer.reply(400, R"({"message": "admission webhook denied the request"})");
      if (hangs) peer.stay_silent();
      return true;
    });
    large.set_memory(host, mebibytes(900));
    spawner.set_threads(host, 10);
    host.set_memory_available(mebibytes(150));
    const std::string kubeconfig =
        host.write("kubeconfig", kubeconfig_text(api.server().url(), "token: t"));
    const RunningDaemon daemon(host, {"--kubeconfig", kubeconfig, "--node-name", "edge",
                                      "--eviction-hard", "memory.available<500Mi"});
    ASSERT_TRUE(eventually([&] { return !api.server().requests("/large/eviction").empty(); }));

    const GrowingPod spawning([&](int step) { spawner.set_threads(host, 29510 + 10 * step); });
    host.set_threads(30000);
    EXPECT_TRUE(eventually([&] { return daemon.logged("evicted pod default/spawner"); }));
    EXPECT_EQ(daemon.logged("could not evict pod default/large"), !hangs);
  }
}

}  // namespace
}  // namespace barostat::testing
