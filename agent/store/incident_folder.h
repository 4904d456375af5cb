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
constexpr IncidentQuota quota_of(IncidentKind kind) {
  return kind == IncidentKind::Pressure ? IncidentQuota{100, mebibytes(2)}
                                        : IncidentQuota{50, mebibytes(1)};
}

constexpr std::string_view kOomKillCondition = "OOMKill";
// It stands before the name of each condition that is the kubelet's.
constexpr std::string_view kKubeletPrefix = "Kubelet";
constexpr Bytes kMostRecordingBytes = mebibytes(16);  // of all but the one that is being written

struct IncidentName {
  std::int64_t number = 0;  // its ID; it counts up, since a node's clock may not
  Condition condition{};    // of the two kinds of pressure
  IncidentKind kind = IncidentKind::Pressure;

  // As its record has it.
  [[nodiscard]] std::string condition_text() const;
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
