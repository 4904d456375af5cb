// Both ends of the summary: what a daemon writes on its Node, and what `nodes` makes of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/model/summary.h"

namespace barostat::policy {

// The text to write, or none if the Node has it. The boot comes from the Node, and so do the last
// action and the kubelet's last eviction if this daemon knows of none.
std::optional<std::string> plan_summary(const Node& node, Summary wanted);

enum class DaemonState { Running, Stopped, Absent };
std::string_view name_of(DaemonState state);

struct NodeReport {
  std::string name;
  DaemonState state = DaemonState::Absent;
  std::optional<Summary> summary;
  std::vector<std::string> raised;
  std::vector<std::string> raised_by_kubelet;
  std::vector<std::string> attention;  // why it needs some; empty if it does not
};

NodeReport report_on(const Node& node);

}  // namespace barostat::policy
