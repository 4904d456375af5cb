#include <fmt/core.h>

#include "agent/base/documents.h"
#include "tests/cluster/eviction_fixture.h"

namespace barostat::testing {
namespace {

TEST_F(ClusterEviction, GoesThroughTheClassesOneAtATimeAndSparesProtectedPods) {
  const std::vector<FakePod> order{add({"z-best-effort"}, 150),
                                   add({"m-burstable", Qos::Burstable}, 400),
                                   add({"a-guaranteed", Qos::Guaranteed, mebibytes(900)}, 800)};
  const std::vector<FakePod> shielded{
      add({"critical"}, 900,
          [](Json& pod) { pod.at("spec").at("priorityClassName") = "system-cluster-critical"; }),
      add({"annotated"}, 900,
          [](Json& pod) { pod.at("metadata").at("annotations").at("barostat/protect") = "true"; }),
      add({"mirror"}, 900, [](Json& pod) {
        pod.at("metadata").at("annotations").at("kubernetes.io/config.mirror") = "uid-mirror";
      })};
  shielded.back().end(host_);  // the kubelet never runs a mirror itself
  FakePod{"mirror"}.set_memory(host_, mebibytes(900));
  // Above the floor, so the order waits for a minute, and each pod has its whole grace.
  start({"--evict-within-request=true"}, 900);

  for (std::size_t at = 0; at < order.size(); ++at) {
    ASSERT_TRUE(eventually([&] { return terminating(order[at]); }, 3min)) << order[at].name;
    EXPECT_EQ(cluster().get(path_of(order[at]))["metadata"]["deletionGracePeriodSeconds"],
              Json(30));
    if (at + 1 < order.size()) {
      EXPECT_TRUE(holds_for([&] { return !terminating(order[at + 1]); }, 1500ms));
    }
    remove(order[at]);
  }
  host_.set_memory_available(mebibytes(100));
  ASSERT_TRUE(logs("evicting nothing because the pods that may be evicted hold 0"));
  for (const FakePod& pod : shielded) EXPECT_FALSE(terminating(pod)) << pod.name;
  EXPECT_TRUE(eventually([&] {
    const Json events = cluster().get(
        "/api/v1/namespaces/default/events?fieldSelector=reason=Evicted,involvedObject.uid=" +
        order[0].uid);
    return events["items"].items().size() == 1;
  }));
}

TEST_F(ClusterEviction, APodThatABudgetShieldsMakesNoRoomAndTheNextDoes) {
  const FakePod shielded = add({"shielded"}, 500);
  const FakePod within = add({"within", Qos::Burstable, mebibytes(600)}, 500);
  const std::string budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
  cluster().must("POST", budgets, R"({"metadata": {"name": "keep-shielded"},
      "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "shielded"}}}})");
  start();
  EXPECT_TRUE(logs("evicting nothing because a disruption budget shields"));
  EXPECT_GE(daemon_->metric(R"(barostat_eviction_failures_total{reason="disruption_budget"})"), 1);

  const FakePod next = add({"next", Qos::Burstable}, 200);
  EXPECT_TRUE(eventually([&] { return terminating(next); }));
  EXPECT_FALSE(terminating(shielded));
  EXPECT_FALSE(terminating(within));
  cluster().must("DELETE", budgets + "/keep-shielded");
}

TEST_F(ClusterEviction, APolicyThatRefusesOnePodConcernsThatPodOnly) {
  const FakePod guarded = add({"guarded"}, 500);
  const FakePod peer = add({"its-peer"}, 200);
  const std::string admission = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic";
  cluster().must("POST", admission + "ies", R"(
metadata: {name: keep-guarded}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}
  validations: [{expression: "request.name != 'guarded'"}]
)");
  cluster().must("POST", admission + "ybindings", R"(
metadata: {name: keep-guarded}
spec: {policyName: keep-guarded, validationActions: [Deny]}
)");
  ASSERT_TRUE(eventually([&] {
    return !cluster()
                .request("POST", path_of(guarded) + "/eviction?dryRun=All",
                         "{apiVersion: policy/v1, kind: Eviction, metadata: {name: guarded}}")
                .ok();
  }));
  start();
  EXPECT_TRUE(eventually([&] { return terminating(peer); }));
  EXPECT_TRUE(daemon_->logged("could not evict pod default/guarded"));
  EXPECT_FALSE(terminating(guarded));
  cluster().must("DELETE", admission + "ybindings/keep-guarded");
}

// The daemon may evict but not list, so it goes by a copy in which the old pod still stands.
TEST_F(ClusterEviction, APodThatHasTakenTheVictimsNameStays) {
  const FakePod old_pod = add({"web-0"}, 500);
  const TempDir runtime;
  runtime.write("pods.jsonl", to_json_text(old_pod.manifest(node_)) + "\n");
  cluster().must("DELETE", path_of(old_pod) + "?gracePeriodSeconds=0");
  const FakePod new_pod = add({"web-0"}, 500);

  const std::string rbac = "/apis/rbac.authorization.k8s.io/v1/";
  cluster().must("POST", rbac + "clusterroles",
                 fmt::format(R"(
metadata: {{name: {}}}
rules:
  - {{apiGroups: [""], resources: [nodes, nodes/status, events, pods/eviction], verbs: ["*"]}}
  - {{apiGroups: [""], resources: [pods], resourceNames: [web-0], verbs: [list]}}
)",
                             node_));
  cluster().must("POST", rbac + "clusterrolebindings",
                 fmt::format(R"(
metadata: {{name: {0}}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {0}}}
subjects: [{{kind: User, name: {0}}}]
)",
                             node_));
  host_.set_memory_available(mebibytes(150));
  daemon_.emplace(host_, Arguments{"--kubeconfig", cluster().user_kubeconfig(node_), "--node-name",
                                   node_, "--runtime-dir", runtime.path(), "--eviction-hard",
                                   "memory.available<400Mi"});
  ASSERT_TRUE(logs("could not evict pod default/web-0: it is gone, or another pod has taken"));
  // Its list never changes, so it goes on asking.
  EXPECT_TRUE(eventually([&] {
    return daemon_->metric(R"(barostat_eviction_failures_total{reason="pod_gone"})") >= 2;
  }));
  EXPECT_FALSE(terminating(new_pod));
}

TEST_F(ClusterEviction, OddTextInAPodChangesNothing) {
  const FakePod odd = add({"odd.name-0"}, 500, [](Json& pod) {
    pod.at("metadata").at("labels").at("odd.example/A_b-c") = "0x1F";
    pod.at("metadata").at("annotations").at("note") = "\"}\n{\"type\":\"DELETED\"}\x1b[2J";
  });
  start();
  EXPECT_TRUE(eventually([&] { return terminating(odd); }));
  const Outcome rank = run_barostat({"rank", "--host-root", host_.path(), "--node-name", node_,
                                     "--kubeconfig", cluster().node_kubeconfig(node_)});
  EXPECT_NE(rank.out.find("default/odd.name-0"), std::string::npos) << rank.out << rank.err;
  EXPECT_EQ((rank.out + daemon_->log()).find('\x1b'), std::string::npos);
}

}  // namespace
}  // namespace barostat::testing
