#pragma once

#include "agent/base/documents.h"
#include "tests/support/control_plane.h"
#include "tests/support/fake_pods.h"
#include "tests/support/growing_pod.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {

// No kubelet runs here, so an evicted pod stays Terminating until the test ends it.
class ClusterEviction : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    node_ = unique_name("evicting");
    cluster().add_node(node_);
  }
  static std::string path_of(const FakePod& pod) { return std::string(kPods) + "/" + pod.name; }

  // Returns the pod with the UID that the server gave it.
  static FakePod create(FakePod pod, const std::string& node,
                        const std::function<void(Json&)>& adjust = {}) {
    Json manifest = pod.manifest(node);
    manifest.at("metadata").erase("uid");
    if (adjust) adjust(manifest);
    pod.uid = cluster().must("POST", kPods, to_json_text(manifest))["metadata"]["uid"].text();
    cluster().must(
        "PATCH", path_of(pod) + "/status",
        R"({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})");
    return pod;
  }
  FakePod add(FakePod pod, int mib, const std::function<void(Json&)>& adjust = {}) {
    pod = create(pod, node_, adjust);
    pod.set_memory(host_, mebibytes(mib));
    return pod;
  }
  void remove(const FakePod& pod) {
    cluster().must("DELETE", path_of(pod) + "?gracePeriodSeconds=0");
    pod.end(host_);
  }
  // Steady, and 100Mi short. By default that is under the floor, where nothing waits.
  void start(const Arguments& flags = {}, int available_mib = 90) {
    host_.set_memory_available(mebibytes(available_mib));
    const std::string threshold = "memory.available<" + std::to_string(available_mib + 100) + "Mi";
    daemon_.emplace(host_,
                    Arguments{"--kubeconfig", cluster().admin_kubeconfig(), "--node-name", node_,
                              "--eviction-hard", threshold, "--threshold-trial-period", "0s"} +
                        flags);
  }
  static bool terminating(const FakePod& pod) {
    return cluster().must("GET", path_of(pod))["metadata"].has("deletionTimestamp");
  }
  [[nodiscard]] bool logs(const std::string& text) const {
    return eventually([&] { return daemon_.value().logged(text); });
  }

  static constexpr const char* kPods = "/api/v1/namespaces/default/pods";
  std::string node_;
  FakeHost host_;
  std::optional<RunningDaemon> daemon_;
};

}  // namespace barostat::testing
