// A condition's message is for people, and also all that a later run and the mutating policy know
// of why it was raised. Only this file writes and reads those parts, and their words are frozen:
// Nodes carry what earlier releases wrote.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/policy/limits.h"

namespace barostat::policy {

// The mutating policy's expressions have these two.
constexpr std::string_view kOwnKeysNote = " [own taint keys]";
constexpr std::string_view kHeldNote = " [held; the kubelet saw no pressure at ";

// Another writer's False, kept in our True so that any later run can restore it.
struct DisplacedCondition {
  std::string reason;
  std::string message;

  bool operator==(const DisplacedCondition&) const = default;
};

struct ConditionMessage {
  std::string finding;
  bool past_grace = false;             // of a soft threshold, whose minimum reclaim then applies
  bool own_keys = false;               // the mutating policy is not to hold this condition
  std::optional<std::string> held_at;  // the kubelet's heartbeat, added by the mutating policy
  std::optional<DisplacedCondition> displaced;

  bool operator==(const ConditionMessage&) const = default;
};

std::string encode_message(const ConditionMessage& message);
// Any text is a message: what is not a note is its finding.
ConditionMessage decode_message(std::string_view text);

// Two kinds of finding are read back.

struct Crossing {
  Signal signal;
  Amount available;
  Amount threshold;
  bool hard = true;
  Amount minimum_reclaim;
  Limits limits{};
};
std::string crossing_finding(const Crossing& crossing);
bool is_hard_crossing(std::string_view finding);
bool is_pods_crossing(std::string_view finding);

// `pod` got its address at `time`, though the CNI probe says `disproved`.
std::string misread_finding(std::string_view pod, WallTime time, std::string_view disproved);
// Empty for any other finding.
std::string_view disproved_by(std::string_view finding);

}  // namespace barostat::policy
