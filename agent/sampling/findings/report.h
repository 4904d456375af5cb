// Puts the names of pods to what the probes have seen.
#pragma once

#include "agent/base/json.h"
#include "agent/model/pod.h"
#include "agent/sampling/findings/lookout.h"

namespace barostat::sampling {

struct Finding {
  std::string resource;
  std::string message;  // what is short, how short, and who has most of it
  std::string holder;   // empty if none is known
  std::optional<Pod> pod;
};

std::vector<Finding> findings_in(const std::vector<Sighting>& sightings,
                                 const std::vector<Pod>& pods);
// As `status` has them.
Json to_json(const std::vector<Finding>& findings);
// For `doctor`: those, and each resource that is not known, with the reason.
Json findings_report(const std::vector<Sighting>& sightings, const std::vector<Pod>& pods);

// For `top`. The man page has the fields.
Json io_report(const Reading<Traffic>& traffic, Duration length, const std::vector<Pod>& pods);
Json inotify_report(const Reading<InotifyCensus>& census, const std::vector<Pod>& pods);

}  // namespace barostat::sampling
