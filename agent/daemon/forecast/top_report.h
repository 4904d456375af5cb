#pragma once

#include "agent/base/json.h"
#include "agent/policy/round.h"

namespace barostat::daemon {

Json consumer_json(const policy::Consumer& consumer);

struct LimitTrouble {
  std::optional<std::int64_t> oom_kills;
  bool thrashing = false;
};
using TroubleOf = std::function<LimitTrouble(const policy::ConsumerId&)>;

// What `barostat top -o json` prints.
Json top_report(Signal signal, const policy::SignalVerdict& verdict, const policy::Preview& preview,
                const TroubleOf& trouble_of, Json limit_warnings);

}  // namespace barostat::daemon
