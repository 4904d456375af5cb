// What the Node's summary tells beyond the daemon's state. docs/fleet.md has the fields.
#pragma once

#include "agent/config/settings.h"
#include "agent/policy/verdict.h"

namespace barostat::daemon {

// Who is warned of, and why: a signal's name, own-limit or thrashing.
using Warned = std::set<std::pair<std::string, std::string>>;

struct StorySources {
  const config::Settings& settings;
  const Thresholds& thresholds;  // in force
  const policy::Pressure& pressure;
  const std::string& refusal;
  Json trials;    // as `status` has them
  Json findings;  // likewise
  Json incidents;
  Warned warned;
};

// JSON text of a few Ki at most. It leaves out every figure that moves, so at rest it stays as it
// is.
std::string tell_story(const StorySources& sources);

}  // namespace barostat::daemon
