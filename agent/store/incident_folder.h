// Incidents in the state folder: one file each, bounded in number and size.
#pragma once

#include <string>
#include <vector>

#include "agent/model/signal.h"
#include "agent/store/state_file.h"

namespace barostat::store {

struct IncidentQuota {
  std::size_t records = 0;
  Bytes size;
};
// Apart, so that no tenant's crashes push the node's own story out.
constexpr IncidentQuota kPressureQuota{100, mebibytes(2)};
constexpr IncidentQuota kOomKillQuota{50, mebibytes(1)};
constexpr IncidentQuota quota_of(bool is_oom_kill) {
  return is_oom_kill ? kOomKillQuota : kPressureQuota;
}

constexpr std::string_view kOomKillCondition = "OOMKill";
constexpr Bytes kMostRecordingBytes = mebibytes(16);  // of all but the one that is being written

struct IncidentName {
  std::int64_t number = 0;             // its ID; it counts up, since a node's clock may not
  std::optional<Condition> condition;  // none for an OOM kill

  [[nodiscard]] bool is_oom_kill() const { return !condition; }
  auto operator<=>(const IncidentName&) const = default;
};

// Oldest first.
Result<std::vector<IncidentName>> list_incidents(const std::string& state_folder);
Result<Json> load_incident(const std::string& state_folder, IncidentName name);
// Its write makes room first, by deleting the oldest.
StateFile incident_file(IncidentName name, Json record);

std::string recording_path(const std::string& state_folder, std::int64_t number);
// Likewise. `write` appends its text.
StateFile recording_file(std::int64_t number, std::function<void(FileDraft&)> write);

}  // namespace barostat::store
