#pragma once

#include <map>
#include <string>

#include "agent/daemon/node/node_reconciler.h"

namespace prometheus {
class Counter;
class Gauge;
template <class T>
class Family;
}  // namespace prometheus

namespace barostat::daemon {

// Tells of taints and the route: in the log, in Events, in metrics and to `barostat status`. It
// goes by what is on the Node, so that a taint counts whoever writes it.
class TaintReporter {
 public:
  explicit TaintReporter(const Services& services);

  void update(const policy::NodeSituation& situation);
  void node_is_gone();
  void network_condition_undone(const Node& node, Duration yield_for);

  [[nodiscard]] const TaintReport& report() const { return report_; }

 private:
  void update_route(const policy::NodeSituation& situation);
  void tell_what_would_happen(const policy::NodeSituation& situation,
                              const std::vector<policy::WantedTaint>& wanted) const;
  void tell_changes(const policy::NodeSituation& situation,
                    const std::vector<policy::WantedTaint>& wanted,
                    const std::vector<Taint>& applied);
  void announce(const std::string& reason, const Taint& taint, const std::string& message) const;
  void export_taint(const Taint& taint);
  void export_all();

  Services services_;
  TaintReport report_;
  bool node_seen_ = false;
  std::vector<Taint> last_on_node_;  // whoever put them there
  bool observing_ = false;
  std::map<std::string, Condition> condition_of_key_;
  std::vector<Taint> exported_;
  prometheus::Family<prometheus::Gauge>& wanted_;
  prometheus::Family<prometheus::Gauge>& applied_;
  prometheus::Family<prometheus::Gauge>& route_;
  prometheus::Gauge& permitted_;
  prometheus::Counter& network_conflicts_;
};

}  // namespace barostat::daemon
