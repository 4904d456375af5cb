#include "agent/daemon/incidents/incident_briefs.h"

#include <algorithm>

#include "agent/model/summary.h"

namespace barostat::daemon {
namespace {

constexpr std::size_t kActionsInBrief = 3;

}  // namespace

void IncidentBriefs::note(std::int64_t number, const Json& record) {
  Json actions = Json::array();
  for (const Json& entry : record["actions"].items()) {
    const auto action = action_brief_from(entry);
    if (!action || actions.items().size() == kActionsInBrief) continue;
    // A refusal is tried again and again.
    const Json words = describe(*action);
    if (std::ranges::count(actions.items(), words) == 0) actions.push_back(words);
  }
  briefs_[number] = Json::object({{"id", record["id"]},
                                  {"condition", record["condition"]},
                                  {"start", record["start"]},
                                  {"cause", record["cause"]},
                                  {"actions", std::move(actions)}});
  if (briefs_.size() > kIncidentsInSummary) briefs_.erase(briefs_.begin());
}

bool IncidentBriefs::would_keep(std::int64_t number) const {
  return briefs_.size() < kIncidentsInSummary || number >= briefs_.begin()->first;
}

Json IncidentBriefs::list() const {
  Json list = Json::array();
  for (const auto& [number, brief] : briefs_) list.push_back(brief);
  return list;
}

}  // namespace barostat::daemon
