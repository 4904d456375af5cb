// The Helm chart, with the real Helm.
#include <algorithm>
#include <thread>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "tests/cluster/taints_fixture.h"

namespace barostat::testing {
namespace {

class Chart : public TaintsTest {
 protected:
  static Outcome helm(const Arguments& words) {
    return run_program(Arguments{"helm", "--kubeconfig", cluster().admin_kubeconfig()} + words);
  }
  [[nodiscard]] Arguments with_node() const {
    return {"barostat", chart_, "--set", "nodes={" + node_ + "}"};
  }
  // By kind and name.
  static std::map<std::string, Json> objects_in(const Outcome& printed) {
    std::map<std::string, Json> objects;
    for (const Json& one : parse_documents(printed.out, printed.err).or_throw())
      objects[one["kind"].text() + "/" + one["metadata"]["name"].text()] = one;
    return objects;
  }
  static std::string leftovers() {
    const std::string kinds =
        "clusterroles,clusterrolebindings,roles,rolebindings,configmaps,secrets,daemonsets,"
        "validatingwebhookconfigurations,validatingadmissionpolicies,"
        "validatingadmissionpolicybindings,mutatingadmissionpolicies,"
        "mutatingadmissionpolicybindings";
    const Outcome all = cluster().kubectl({"get", "-A", "-o", "name", kinds});
    EXPECT_EQ(all.status, 0) << all.err;
    std::string left;
    for (const std::string_view name : split_words(all.out)) {
      if (name.find("barostat") != std::string::npos) (left += name) += ' ';
    }
    return left;
  }

  const std::string chart_ = source_path("packaging/chart");
};

TEST_F(Chart, HasTheObjectsOfSetup) {
  add_kubelet_node();
  const Arguments print{"setup", "--print", "--kubeconfig", cluster().admin_kubeconfig()};
  const Arguments render{"template", "--no-hooks", "--api-versions",
                         "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy"};
  const auto plain = objects_in(run_barostat(print));
  ASSERT_EQ(plain.size(), 6U);
  EXPECT_EQ(objects_in(helm(render + Arguments{"barostat", chart_})), plain);
  EXPECT_EQ(objects_in(helm(render + with_node())),
            objects_in(run_barostat(print + Arguments{"--taint-keys", "own"})));
  EXPECT_NE(helm({"template", chart_, "--set", "settings.a=b"}).status, 0);
}

TEST_F(Chart, TakesOverFromSetup) {
  add_kubelet_node();
  ASSERT_EQ(run_setup({"--taint-keys", "own"}).status, 0);
  const Outcome installed =
      helm(Arguments{"install", "--take-ownership", "--force-conflicts"} + with_node());
  ASSERT_EQ(installed.status, 0) << installed.err;
  ASSERT_EQ(helm({"uninstall", "barostat"}).status, 0);
  EXPECT_EQ(leftovers(), "");
}

TEST_F(Chart, ANodeNeverHasARightWithoutItsPolicyAndNothingIsLeft) {
  add_kubelet_node();
  std::atomic<int> bounded = 0;
  std::atomic<int> unbounded = 0;
  std::jthread node([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Outcome tried = cluster().kubectl({"patch", "node", node_, "--dry-run=server", "--as",
                                               "barostat:node:" + node_, "-p",
                                               R"({"spec": {"unschedulable": true}})"});
      unbounded += tried.status == 0 ? 1 : 0;
      bounded += tried.err.find("barostat may change") != std::string::npos ? 1 : 0;
    }
  });
  const Arguments settings{"--set-string", R"(settings.a\.conf=mode = taint)"};
  for (const Arguments& step :
       {Arguments{"install"} + with_node(), Arguments{"upgrade", "barostat", chart_} + settings,
        Arguments{"upgrade"} + with_node() + settings, Arguments{"upgrade"} + with_node()}) {
    const Outcome done = helm(step);
    ASSERT_EQ(done.status, 0) << done.err;
    // Long enough for the server to drop a policy that has been deleted.
    EXPECT_TRUE(holds_for([&] { return unbounded == 0; }, 2s)) << step.front();
  }
  ASSERT_TRUE(eventually([&] { return bounded > 0; }));
  start_as_node({"--taint-keys", "own"});
  press_memory();
  EXPECT_TRUE(taints_become({kOwnMemoryTaint}));
  daemon_.reset();
  ASSERT_EQ(helm({"uninstall", "barostat"}).status, 0);
  EXPECT_TRUE(holds_for([&] { return unbounded == 0; }, 2s));
  EXPECT_EQ(leftovers(), "");
}

}  // namespace
}  // namespace barostat::testing
