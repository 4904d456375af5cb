#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/daemon/services.h"
#include "agent/model/mode.h"
#include "agent/policy/verdict.h"

namespace barostat::daemon {

struct WantedMarks {
  Mode configured_mode = Mode::Evict;
  Mode mode = Mode::Evict;  // as lowered by the Node's annotation
  TaintKeys taint_keys = TaintKeys::Auto;
  PerCondition<policy::ConditionVerdict> conditions;  // Unknown neither raises nor clears
  PerCondition<std::vector<Taint>> further_taints;

  bool operator==(const WantedMarks&) const = default;
};

struct MarksReport {
  std::string route;  // unknown, standard-no-kubelet, standard-held, own-keys, none-permitted
  bool taints_permitted = false;
  std::string remedy;  // empty when all is well
  std::vector<Taint> wanted;
  std::vector<Taint> applied;
};

// Keeps the Node's conditions and taints as they are wanted. Lives on the loop, with a thread of
// its own for the API, and logs, records and counts what it writes.
class NodeReconciler {
 public:
  explicit NodeReconciler(const Services& services);
  ~NodeReconciler();

  // Called after every sample; costs nothing when there is no change.
  void want(const WantedMarks& marks);
  void on_node(const std::optional<Node>& node);
  void recheck_route();

  [[nodiscard]] const MarksReport& report() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace barostat::daemon
