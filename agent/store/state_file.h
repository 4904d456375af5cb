// A file that the daemon keeps, as a value, and the one way in which such a file reaches the disk.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/base/files.h"
#include "agent/base/json.h"

namespace barostat::store {

// Each kind has a quota of its own, so that no tenant's crashes push the node's own story out.
enum class IncidentKind { Pressure, OomKill, KubeletPressure, KubeletEviction };

// With neither `text` nor `stream`, the file is to be removed.
struct StateFile {
  std::string name;  // below the folder
  std::optional<std::string> text;
  std::function<void(FileDraft&)> stream;  // for one that is too large to hold as text
  std::int64_t incident = 0;               // the ID of the one that it belongs to, if any
  void (*make_room)(const std::string& folder, const StateFile& file) = nullptr;
  IncidentKind kind = IncidentKind::Pressure;
};

// Adds the format's version to the object `content`.
StateFile json_file(std::string name, Json content);
// Fails for a file of another version.
Result<Json> load_json_file(const std::string& folder, std::string_view name);

// Returns once the file would survive a power cut, so it may take long. A text that is there
// already is left alone.
Result<Done> write_state_file(const std::string& folder, const StateFile& file);
// Those that a kill or a power cut has left in `folder`, and one level below it.
void remove_drafts(const std::string& folder);

}  // namespace barostat::store
