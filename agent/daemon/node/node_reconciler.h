#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/daemon/services.h"
#include "agent/model/summary.h"
#include "agent/policy/node/update.h"

namespace barostat::daemon {

using policy::DesiredState;

struct TaintReport {
  std::string route;  // unknown, standard-no-kubelet, standard-held, own-keys, none-permitted
  bool taints_permitted = false;
  std::string remedy;  // empty when all is well
  std::vector<Taint> wanted;
  std::vector<Taint> applied;
};

// For `status`.
Json taint_report(const TaintReport& report);

// Keeps the Node's conditions, taints and summary as they are wanted. Lives on the loop, with a
// thread of its own for the API, and logs, records and counts what it writes.
class NodeReconciler {
 public:
  NodeReconciler(const Services& services, bool has_run_before);
  ~NodeReconciler();

  // Called after every sample; costs nothing when there is no change.
  void want(const DesiredState& desired);
  // Likewise. The route is filled in here.
  void want_summary(const Summary& summary);
  // A write of it is due, or under way.
  [[nodiscard]] bool summary_pending() const;
  void on_node(const std::optional<Node>& node);
  void recheck_route();

  [[nodiscard]] const TaintReport& report() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace barostat::daemon
