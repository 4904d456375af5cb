#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/model/taint.h"

namespace barostat {

constexpr std::string_view kNotReadyKey = "node.kubernetes.io/not-ready";
constexpr std::string_view kUnreachableKey = "node.kubernetes.io/unreachable";
constexpr std::string_view kUnschedulableKey = "node.kubernetes.io/unschedulable";

struct Toleration {
  enum class Operator { Equal, Exists, Gt, Lt };

  std::string key;  // empty: every key
  Operator op = Operator::Equal;
  std::string value;
  std::optional<Effect> effect;  // empty: every effect
  std::optional<std::int64_t> seconds;
  bool automatic = false;  // Kubernetes adds it; the manifest does not have it

  auto operator<=>(const Toleration&) const = default;
};

bool tolerates(const Toleration& toleration, const Taint& taint);
// The first that matches, which is the one whose seconds count. Null if none does.
const Toleration* find_toleration(const std::vector<Toleration>& tolerations, const Taint& taint);

// Those written in a pod's spec, validated as the API server would.
std::vector<Toleration> read_tolerations(const Json& pod_spec, FieldReader& reader);
Result<std::vector<Toleration>> tolerations_of(const Json& pod_spec);

// What the DaemonSet controller gives its pods.
void add_daemon_set_tolerations(std::vector<Toleration>& tolerations, bool host_network);
// What the API server gives every new pod: 300 s for not-ready and unreachable.
void add_default_tolerations(std::vector<Toleration>& tolerations);

}  // namespace barostat
