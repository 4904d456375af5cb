// Facts overrule the CNI probe: a pod that got its address with the files as they are now proves
// that the probe has misread this node.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/model/pod.h"
#include "agent/model/readings.h"

namespace barostat::policy {

constexpr const char* kMisreadReason = "BarostatCNIMisread";

struct AddressedPod {
  std::string name;
  WallTime addressed_at;
};

// The one that got its address last, of `pods` and `earlier`, which may have gone since. A time
// after `now` counts for nothing: the clock has been set back.
std::optional<AddressedPod> last_addressed(const std::vector<Pod>& pods,
                                           std::optional<AddressedPod> earlier, WallTime now);
// Why a reading of "not ready" is wrong; empty if it may be right.
std::string why_misread(const NetworkReading& network, const std::optional<AddressedPod>& pod);

}  // namespace barostat::policy
