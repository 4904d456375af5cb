// Incidents in the state folder: one file each, bounded in number and size.
#pragma once

#include <string>
#include <vector>

#include "agent/model/signal.h"
#include "agent/store/state_file.h"

namespace barostat::store {

constexpr std::size_t kMostIncidents = 100;
constexpr Bytes kMostIncidentBytes = mebibytes(2);
constexpr Bytes kMostRecordingBytes = mebibytes(16);  // of all but the one that is being written

struct IncidentName {
  std::int64_t number = 0;  // its ID; it counts up, since a node's clock may not
  Condition condition = Condition::Memory;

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
