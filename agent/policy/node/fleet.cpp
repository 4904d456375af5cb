#include "agent/policy/node/fleet.h"

#include "agent/policy/node/update.h"

namespace barostat::policy {
namespace {

// After a power cut the summary still says "running", until a daemon writes the new boot.
DaemonState daemon_state(const Node& node, const std::optional<Summary>& summary) {
  if (!summary) return DaemonState::Absent;
  const bool rebooted = !summary->boot.empty() && summary->boot != node.boot_id;
  return summary->running && !rebooted ? DaemonState::Running : DaemonState::Stopped;
}

bool is_silent(const Node& node) {
  const NodeCondition* ready = find_condition(node, "Ready");
  return !node.kubelet_version.empty() && ready != nullptr &&
         ready->status == ConditionStatus::Unknown;
}

}  // namespace

std::optional<std::string> plan_summary(const Node& node, Summary wanted) {
  const auto present = summary_on(node);
  wanted.boot = node.boot_id;
  if (present && !wanted.last_action) wanted.last_action = present->last_action;
  if (present && !wanted.kubelet_eviction) wanted.kubelet_eviction = present->kubelet_eviction;
  return present == wanted ? std::nullopt : std::optional(to_annotation(wanted));
}

std::string_view name_of(DaemonState state) {
  switch (state) {
    case DaemonState::Running: return "running";
    case DaemonState::Stopped: return "stopped";
    case DaemonState::Absent: return "absent";
  }
  return "";
}

NodeReport report_on(const Node& node) {
  NodeReport report{.name = node.name, .summary = summary_on(node)};
  report.state = daemon_state(node, report.summary);
  for (const Condition condition : kConditions) {
    if (is_true(node, own_condition_type(condition)))
      report.raised.emplace_back(name_of(condition));
  }
  for (const Condition condition : kKubeletsConditions) {
    if (raised_by_kubelet(node, condition))
      report.raised_by_kubelet.emplace_back(name_of(condition));
  }
  const auto note = [&](bool applies, const char* why) {
    if (applies) report.attention.emplace_back(why);
  };
  const Summary summary = report.summary.value_or(Summary());
  note(report.state != DaemonState::Running, "unguarded");
  note(is_silent(node), "silent");
  note(!report.raised.empty(), "pressure");
  note(!report.raised_by_kubelet.empty(), "kubelet-pressure");
  note(summary.route == name_of(TaintRoute::NonePermitted), "cannot-taint");
  note(summary.settings_refused, "bad-config");
  return report;
}

}  // namespace barostat::policy
