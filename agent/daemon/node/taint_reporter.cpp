#include "agent/daemon/node/taint_reporter.h"

#include <fmt/core.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/daemon/journal.h"
#include "agent/policy/node/condition_message.h"

namespace barostat::daemon {
namespace {

using policy::has_taint;

prometheus::Family<prometheus::Gauge>& taint_gauges(const Services& services, const char* name,
                                                    const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(services.registry);
}

std::vector<Taint> bare_taints(const std::vector<policy::WantedTaint>& wanted) {
  std::vector<Taint> taints;
  taints.reserve(wanted.size());
  for (const policy::WantedTaint& each : wanted) taints.push_back(each.taint);
  return taints;
}

bool follows_our_condition(const Node& node, const Taint& taint) {
  return std::any_of(kConditions.begin(), kConditions.end(), [&](Condition condition) {
    return same_slot(taint, {.key = standard_taint_key(condition)}) &&
           policy::raised_by_barostat(node, condition);
  });
}

bool fills_slot(const std::vector<Taint>& taints, const Taint& slot) {
  return std::any_of(taints.begin(), taints.end(),
                     [&](const Taint& taint) { return same_slot(taint, slot); });
}

std::string message_of(const policy::NodeSituation& situation, Condition condition) {
  auto message = policy::decode_message(situation.wanted.conditions[condition].message);
  message.own_keys = false;
  return policy::encode_message(message);
}

}  // namespace

Json taint_report(const TaintReport& report) {
  const auto specs = [](const std::vector<Taint>& taints) {
    Json list = Json::array();
    for (const auto& taint : taints) list.push_back(format_taint(taint));
    return list;
  };
  return Json::object({{"route", report.route},
                       {"permitted", report.taints_permitted},
                       {"remedy", text_or_null(report.remedy)},
                       {"wanted", specs(report.wanted)},
                       {"applied", specs(report.applied)}});
}

TaintReporter::TaintReporter(const Services& services)
    : services_(services),
      report_{.route = std::string(name_of(policy::TaintRoute::Unknown))},
      wanted_(taint_gauges(services, "barostat_taint_wanted",
                           "Whether a raised condition calls for this taint.")),
      applied_(taint_gauges(services, "barostat_taint_applied",
                            "Whether this taint is on the Node for barostat's sake.")),
      route_(taint_gauges(services, "barostat_taint_route",
                          "Whether pressure becomes a taint by this route.")),
      permitted_(taint_gauges(services, "barostat_taints_permitted",
                              "Whether the cluster lets pressure become a taint.")
                     .Add({})),
      network_conflicts_(prometheus::BuildCounter()
                             .Name("barostat_network_condition_conflicts_total")
                             .Help("Times that another writer undid our NetworkUnavailable.")
                             .Register(services.registry)
                             .Add({})) {
  for (const Condition condition : kConditions) {
    export_taint({.key = standard_taint_key(condition)});
    condition_of_key_[standard_taint_key(condition)] = condition;
    if (condition == Condition::Network) continue;
    export_taint({.key = own_taint_key(condition)});
    condition_of_key_[own_taint_key(condition)] = condition;
  }
  export_all();
}

void TaintReporter::update(const policy::NodeSituation& situation) {
  for (const Condition condition : kConditions) {
    for (const Taint& taint : situation.wanted.further_taints[condition]) export_taint(taint);
  }
  const std::vector<policy::WantedTaint> wanted = policy::wanted_taints(situation);
  const std::vector<Taint> wanted_bare = bare_taints(wanted);
  std::vector<Taint> applied;
  for (const Taint& taint : situation.node.taints) {
    if (policy::is_own_taint(taint) || follows_our_condition(situation.node, taint) ||
        has_taint(wanted_bare, taint) || has_taint(report_.applied, taint)) {
      applied.push_back(taint);
    }
  }
  update_route(situation);
  const bool observing = situation.wanted.mode == Mode::Observe;
  if (observing && !observing_) report_.wanted.clear();
  observing_ = observing;
  if (observing) tell_what_would_happen(situation, wanted);
  if (node_seen_ && (!observing || situation.permissions)) {
    tell_changes(situation, wanted, applied);
  }
  node_seen_ = true;
  last_on_node_ = situation.node.taints;
  report_.wanted = wanted_bare;
  report_.applied = std::move(applied);
  export_all();
}

void TaintReporter::node_is_gone() {
  report_.applied.clear();
  last_on_node_.clear();
  export_all();
}

void TaintReporter::network_condition_undone(const Node& node, Duration yield_for) {
  network_conflicts_.Increment();
  const NodeCondition* theirs = find_condition(node, name_of(Condition::Network));
  log(Severity::Warning,
      fmt::format("another writer undid NetworkUnavailable (reason {}); raising it again in {}",
                  in_quotes(theirs != nullptr ? theirs->reason : ""),
                  format_duration(std::chrono::ceil<std::chrono::seconds>(yield_for))));
}

void TaintReporter::update_route(const policy::NodeSituation& situation) {
  const policy::TaintRoute route = situation.route();
  const auto& further = situation.wanted.further_taints.values;
  const bool any_further =
      std::any_of(further.begin(), further.end(), [](const auto& each) { return !each.empty(); });
  const std::string remedy = situation.permissions
                                 ? policy::route_remedy(situation.wanted.taint_keys, any_further,
                                                        situation.node, *situation.permissions)
                                 : "";
  if (report_.route == name_of(route) && report_.remedy == remedy) return;
  report_.route = name_of(route);
  report_.remedy = remedy;
  report_.taints_permitted = policy::permits_taints(route);
  services_.wake();
  if (route == policy::TaintRoute::Unknown) return;
  log(remedy.empty() ? Severity::Info : Severity::Warning,
      fmt::format("taint route {}: {}{}{}", report_.route, policy::describe(route),
                  remedy.empty() ? "" : "; ", remedy),
      {{"ROUTE", report_.route}});
}

void TaintReporter::tell_what_would_happen(const policy::NodeSituation& situation,
                                           const std::vector<policy::WantedTaint>& wanted) const {
  for (const auto& [taint, condition] : wanted) {
    if (has_taint(report_.wanted, taint)) continue;
    log(Severity::Info, fmt::format("observe mode: would add taint {}: {}", format_taint(taint),
                                    message_of(situation, condition)));
  }
  for (const Taint& taint : report_.wanted) {
    if (has_taint(bare_taints(wanted), taint)) continue;
    log(Severity::Info, fmt::format("observe mode: would remove taint {}", format_taint(taint)));
  }
}

void TaintReporter::tell_changes(const policy::NodeSituation& situation,
                                 const std::vector<policy::WantedTaint>& wanted,
                                 const std::vector<Taint>& applied) {
  for (const auto& [taint, condition] : wanted) {
    condition_of_key_[taint.key] = condition;
    if (observing_ || !has_taint(applied, taint) || has_taint(last_on_node_, taint)) continue;
    announce(
        "TaintAdded", taint,
        fmt::format("added taint {}: {}", format_taint(taint), message_of(situation, condition)));
  }
  for (const Taint& taint : report_.applied) {
    if (has_taint(applied, taint)) continue;
    const auto known = condition_of_key_.find(taint.key);
    std::string why = "the settings or the route no longer call for it";
    if (observing_) {
      why = "the mode has fallen to observe";
    } else if (has_taint(bare_taints(wanted), taint)) {
      why = policy::is_own_taint(taint) ? "another writer took it off while it is wanted"
                                        : "the control plane dropped it while it is wanted";
    } else if (known != condition_of_key_.end() &&
               situation.status(known->second) == ConditionStatus::False) {
      why = message_of(situation, known->second);
    }
    announce("TaintRemoved", taint, fmt::format("removed taint {}: {}", format_taint(taint), why));
  }
}

void TaintReporter::announce(const std::string& reason, const Taint& taint,
                             const std::string& message) const {
  const bool added = reason == "TaintAdded";
  log(added ? Severity::Warning : Severity::Info, message, {{"TAINT", format_taint(taint)}});
  services_.record_event({.warning = added, .reason = reason, .message = message});
}

void TaintReporter::export_taint(const Taint& taint) {
  if (!fills_slot(exported_, taint)) exported_.push_back(taint);
}

void TaintReporter::export_all() {
  for (const Taint& taint : exported_) {
    const prometheus::Labels labels{{"key", taint.key},
                                    {"effect", std::string(name_of(taint.effect))}};
    wanted_.Add(labels).Set(fills_slot(report_.wanted, taint) ? 1 : 0);
    applied_.Add(labels).Set(fills_slot(report_.applied, taint) ? 1 : 0);
  }
  for (const policy::TaintRoute route : policy::kTaintRoutes) {
    const std::string name(name_of(route));
    route_.Add({{"route", name}}).Set(name == report_.route ? 1 : 0);
  }
  permitted_.Set(report_.taints_permitted ? 1 : 0);
}

}  // namespace barostat::daemon
