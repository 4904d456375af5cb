#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/support/http.h"
#include "tests/support/process.h"

namespace barostat::testing {

// Real etcd, API server, controller manager and scheduler on loopback, with NodeRestriction, an
// audit log and mutating admission policies. Helpers throw when they are refused.
class ControlPlane {
 public:
  explicit ControlPlane(const Arguments& environment = {});
  ~ControlPlane();

  static bool installed();
  // One for the whole test program, started at its first use.
  static ControlPlane& shared();

  [[nodiscard]] std::string url() const;
  [[nodiscard]] std::string path(const std::string& name) const;  // ca.crt, audit.jsonl ...
  [[nodiscard]] std::string admin_kubeconfig() const;
  [[nodiscard]] std::string user_kubeconfig(const std::string& name,
                                            const std::string& group = "") const;
  [[nodiscard]] std::string node_kubeconfig(const std::string& node) const;

  // As the administrator. `body` is YAML or JSON; PATCH sends a strategic merge patch.
  HttpReply request(const std::string& method, const std::string& path,
                    const std::string& body = "") const;
  Json must(const std::string& method, const std::string& path, const std::string& body = "") const;
  [[nodiscard]] Json get(const std::string& path) const;  // null if it is not there
  Outcome kubectl(const Arguments& arguments, const std::string& input = "") const;

  // A Ready Node with no kubelet, labelled with its host name. Returns once it has no taint.
  void add_node(const std::string& name, const std::string& kubelet_version = "") const;
  // Sorted, as KEY[=VALUE]:EFFECT.
  [[nodiscard]] std::vector<std::string> taints(const std::string& node) const;
  [[nodiscard]] bool has_taint(const std::string& node, const std::string& taint) const;
  [[nodiscard]] Json condition(const std::string& node, const std::string& type) const;

  // etcd, apiserver, controller-manager or scheduler. start() waits until the API answers.
  void stop(const std::string& part) const;
  void start(const std::string& part) const;

 private:
  TempDir folder_;
  int port_;
};

// A test on the shared control plane. Every Node, and every Pod in `default`, is deleted after it.
class ClusterTest : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  static ControlPlane& cluster() { return ControlPlane::shared(); }
  // A name that no other test in this program has.
  static std::string unique_name(const std::string& prefix);
};

}  // namespace barostat::testing
