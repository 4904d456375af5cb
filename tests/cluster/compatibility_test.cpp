// Today's program in a cluster that an earlier release set up; see tests/compatibility/record.
#include "tests/cluster/taints_fixture.h"
#include "tests/compatibility/release.h"

namespace barostat::testing {
namespace {

constexpr const char* kSummarisedNode = "summarised-node.json";

class ClusterCompatibility : public TaintsTest, public ::testing::WithParamInterface<Release> {
 protected:
  [[nodiscard]] std::string recorded(const std::string& name) const {
    const std::string their_node = "recorded-node";
    std::string text = GetParam().read(name);
    for (auto at = text.find(their_node); at != std::string::npos; at = text.find(their_node, at)) {
      text.replace(at, their_node.size(), node_);
    }
    return text;
  }

  void install_recorded(const std::string& name) {
    // It installs nothing, but has the fixture clean up after a failure.
    ASSERT_EQ(run_setup({"--print"}).status, 0);
    ASSERT_EQ(installed(), "");
    const Outcome created =
        cluster().kubectl({"create", "--validate=false", "-f", "-"}, recorded(name));
    ASSERT_EQ(created.status, 0) << created.err;
  }

  // By name, since removal goes by a label that could have changed.
  static std::string installed() {
    const Outcome all = cluster().kubectl(
        {"get", "-o", "name",
         "clusterroles,clusterrolebindings,validatingadmissionpolicies,mutatingadmissionpolicies,"
         "validatingadmissionpolicybindings,mutatingadmissionpolicybindings"});
    EXPECT_EQ(all.status, 0) << all.err;
    std::string names;
    for (const std::string_view line : split(all.out, '\n')) {
      if (line.find("/barostat") != std::string::npos) names.append(line).append("\n");
    }
    return names;
  }

  // A kubelet's report is what would end a hold, and what ends it once the pressure has gone.
  void expect_taint_to_come_and_go(const std::string& taint) const {
    press_memory();
    ASSERT_TRUE(taints_become({taint}));
    kubelet_reports();
    EXPECT_TRUE(taints_stay({taint}));
    relieve_memory();
    ASSERT_TRUE(status_becomes("BarostatMemoryPressure", "False"));
    kubelet_reports();
    EXPECT_TRUE(taints_become({}));
  }
};

TEST_P(ClusterCompatibility, TheOldPolicyHoldsTheStandardTaintAndSetupRenewsIt) {
  add_kubelet_node();
  ASSERT_NO_FATAL_FAILURE(install_recorded("setup-standard.jsonl"));
  start_as_node();
  ASSERT_NO_FATAL_FAILURE(expect_taint_to_come_and_go(kStandardMemoryTaint));
  EXPECT_TRUE(route_becomes("standard-held"));

  ASSERT_EQ(run_setup().status, 0);
  ASSERT_NO_FATAL_FAILURE(expect_taint_to_come_and_go(kStandardMemoryTaint));
  EXPECT_EQ(run_setup({"--remove"}).status, 0);
  EXPECT_EQ(installed(), "");
}

TEST_P(ClusterCompatibility, TheOldRightsGiveOwnTaintsAndAreRemovedAsTheyAre) {
  add_kubelet_node();
  ASSERT_NO_FATAL_FAILURE(install_recorded("setup-own.jsonl"));
  start_as_node({"--taint-keys", "own"});
  ASSERT_NO_FATAL_FAILURE(expect_taint_to_come_and_go(kOwnMemoryTaint));
  EXPECT_TRUE(route_becomes("own-keys"));
  const std::string series = recorded("cluster-metrics.txt");
  EXPECT_TRUE(eventually([&] { return missing_series(series, daemon_->scrape()).empty(); }))
      << missing_series(series, daemon_->scrape());

  EXPECT_EQ(run_setup({"--remove"}).status, 0);
  EXPECT_EQ(installed(), "");
}

TEST_P(ClusterCompatibility, CommandsAnswerAsTheyDidOverTheOldObjects) {
  add_kubelet_node();
  ASSERT_NO_FATAL_FAILURE(install_recorded("setup-own.jsonl"));
  set_condition("BarostatMemoryPressure", "False", "BarostatMemorySufficient");
  cluster().must(
      "POST", "/api/v1/nodes",
      "{metadata: {name: marked}, spec: {taints: [{key: barostat/old, effect: NoSchedule}]}}");
  if (GetParam().has(kSummarisedNode)) {
    cluster().must("POST", "/api/v1/nodes", GetParam().read(kSummarisedNode));
  }
  GetParam().copy("inputs", host_);
  std::filesystem::copy(cluster().admin_kubeconfig(), host_.path("admin.kubeconfig"));
  expect_recorded_answers(recorded("cluster-commands.txt"), host_);
  EXPECT_EQ(installed(), "");
}

INSTANTIATE_TEST_SUITE_P(Releases, ClusterCompatibility, ::testing::ValuesIn(Release::all()),
                         Release::test_name);

class ReleasedSummary : public ClusterTest, public ::testing::WithParamInterface<Release> {};

TEST_P(ReleasedSummary, IsShownByNodesAsTheReleaseShowedIt) {
  cluster().must("POST", "/api/v1/nodes", GetParam().read(kSummarisedNode));
  const Outcome nodes =
      run_barostat({"nodes", "--kubeconfig", cluster().admin_kubeconfig(), "-o", "json"});
  const Json row = parse_json(nodes.out, nodes.err).or_throw()["nodes"].items().at(0);
  EXPECT_EQ(lost_values(GetParam().read_json("summarised-row.json"), row), "");
}

INSTANTIATE_TEST_SUITE_P(Releases, ReleasedSummary,
                         ::testing::ValuesIn(Release::with(kSummarisedNode)), Release::test_name);

}  // namespace
}  // namespace barostat::testing
