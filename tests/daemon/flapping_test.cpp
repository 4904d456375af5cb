#include <thread>

#include "tests/daemon/local_eviction.h"

namespace barostat::testing {
namespace {

class Flapping : public LocalEviction {
 protected:
  static constexpr const char* kCniConfig = "etc/cni/net.d/10-test.conflist";

  [[nodiscard]] bool has_taint(const std::string& name) const {
    return local_.read("node.yaml").find("node.kubernetes.io/" + name) != std::string::npos;
  }
  [[nodiscard]] double writes() const {
    return daemon_
        ->metric(R"(barostat_api_requests_total{code="200",operation="patch_conditions"})")
        .value();
  }
  [[nodiscard]] bool network_reason_becomes(const std::string& reason) const {
    return eventually([&] {
      return daemon_->status()["conditions"]["NetworkUnavailable"]["reason"].text() == reason;
    });
  }
};

TEST_F(Flapping, ACniConfigThatComesAndGoesCostsEverFewerWritesAndEndsRight) {
  const std::string config = host_.read(kCniConfig);
  host_.remove(kCniConfig);
  start();
  ASSERT_TRUE(eventually([&] { return has_taint("network-unavailable"); }));
  const double before = writes();
  // An installer that writes its file in place, again and again.
  constexpr int kChanges = 30;
  for (int change = 0; change < kChanges; change += 2) {
    host_.write(kCniConfig, "{");
    ASSERT_TRUE(network_reason_becomes("BarostatCNIConfigInvalid"));
    host_.remove(kCniConfig);
    ASSERT_TRUE(network_reason_becomes("BarostatCNIConfigMissing"));
  }
  EXPECT_LT(writes() - before, kChanges / 2);
  host_.write(kCniConfig, config);
  EXPECT_TRUE(eventually([&] { return !has_taint("network-unavailable"); }));
}

TEST_F(Flapping, TheLocalClientsTaintEndsRight) {
  start({"--mode", "taint", "--eviction-pressure-transition-period", "0s"});
  for (int round = 0; round < 12; ++round) {
    for (int flap = 0; flap < 20 + round; ++flap) {
      host_.set_memory_available(mebibytes(flap % 2 == 0 ? 400 : 420));
      std::this_thread::sleep_for(20ms);
    }
    const bool is_short = round % 2 == 1;
    set_available(is_short ? 400 : 420);
    const auto is_right = [&] { return has_taint("memory-pressure") == is_short; };
    ASSERT_TRUE(eventually([&] { return holds_for(is_right, 300ms); })) << round;
  }
}

}  // namespace
}  // namespace barostat::testing
