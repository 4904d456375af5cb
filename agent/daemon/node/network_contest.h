#pragma once

#include <string>

#include "agent/base/back_off.h"
#include "agent/model/node.h"

namespace barostat::daemon {

// Notices a writer that undoes our NetworkUnavailable, as a cloud's route controller does. Each
// flip costs load balancers a change, so ours is raised again ever more rarely.
class NetworkContest {
 public:
  // Whether ours has been undone since the last update.
  bool update(const Node& node, bool wanted, Instant now);
  [[nodiscard]] Instant yields_until() const { return pace_.not_before(); }

 private:
  BackOff pace_{1s, 10min, with_jitter};
  std::string raised_on_uid_;
  bool raised_ = false;
};

}  // namespace barostat::daemon
