// Sentences about a consumer's own limit, with no full stop. Each names nothing outside the pod's
// namespace.
#pragma once

#include "agent/policy/own_limit/oom_kills.h"
#include "agent/policy/own_limit/outlook.h"
#include "agent/policy/own_limit/thrashing.h"

namespace barostat::policy {

// The container's name in its pod, or else its cgroup's. Empty for none.
std::string container_name(const Pod* pod, const std::string& cgroup_name);

std::string describe_nearing(const Pod& pod, const OwnLimit& own);
// Why it is evicted.
std::string describe_due(const Pod& pod, const OwnLimit& own);
std::string describe_thrashing(const Pod& pod, const Thrashing& thrashing);

struct CurvePoint {
  Duration before_kill;
  Amount use;
};
// The victim's peaks since it last was killed, oldest first, up to the last before this kill.
std::vector<CurvePoint> curve_before(const OomKill& kill, const History& history);
std::string describe_kill(const OomKill& kill, const std::vector<CurvePoint>& curve);

}  // namespace barostat::policy
