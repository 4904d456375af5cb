#include <fmt/core.h>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/model/summary.h"
#include "tests/bench/figures.h"
#include "tests/support/control_plane.h"

namespace barostat::testing {
namespace {

constexpr int kFleetNodes = 1000;

const char* state_of_fleet_node(int number) {
  if (number % 7 == 0) return "absent";
  return number % 5 == 0 ? "stopped" : "running";
}

// With the 50 images that a kubelet reports, which are most of a real Node's size.
Json fleet_node(int number) {
  Json node;
  node.at("metadata").at("name") = fmt::format("edge-{:04}", number);
  if (number % 7 != 0) {
    node.at("metadata").at("annotations").at(kSummaryAnnotation) = to_annotation(
        {.running = number % 5 != 0,
         .version = "0.2.0",
         .mode = "evict",
         .route = "standard-held",
         .last_action = ActionBrief{"2026-01-01T00:00:00Z", fmt::format("shop/web-{}", number),
                                    "evict", "evicted"}});
  }
  node.at("status").at("conditions") = Json::array({Json::object(
      {{"type", "BarostatDiskPressure"}, {"status", number % 3 == 0 ? "True" : "False"}})});
  Json& images = node.at("status").at("images") = Json::array();
  for (int image = 0; image < 50; ++image) {
    const std::string name = fmt::format("images.example.test/team/app-{}", image);
    images.push_back(Json::object(
        {{"names", Json::array({name + "@sha256:" + std::string(64, 'a'), name + ":v1.2.3"})},
         {"sizeBytes", 123456789}}));
  }
  return node;
}

using Nodes = ClusterTest;

TEST_F(Nodes, OfAThousandAreRightWithinFiveSeconds) {
  for (int number = 0; number < kFleetNodes; ++number) {
    cluster().must("POST", "/api/v1/nodes", to_json_text(fleet_node(number)));
  }
  const Instant start = monotonic_now();
  const Outcome outcome =
      run_barostat({"nodes", "-o", "json", "--kubeconfig", cluster().admin_kubeconfig()});
  const double seconds = seconds_of(monotonic_now() - start);
  fmt::print("`nodes` on {} Nodes: {:.2f} s\n", kFleetNodes, seconds);
  EXPECT_LE(seconds, 5);
  EXPECT_EQ(outcome.status, 1);
  const Json report = parse_json(outcome.out, "nodes").or_throw();
  ASSERT_EQ(std::ssize(report["nodes"].items()), kFleetNodes);
  for (int number = 0; number < kFleetNodes; ++number) {
    const Json& node = report["nodes"].items()[number];
    EXPECT_EQ(node["state"].text(), state_of_fleet_node(number));
    EXPECT_EQ(node["raised"], number % 3 == 0 ? Json::array({"DiskPressure"}) : Json::array());
    EXPECT_EQ(node["lastAction"]["target"].text(),
              number % 7 == 0 ? "" : fmt::format("shop/web-{}", number));
  }
}

}  // namespace
}  // namespace barostat::testing
