#include "agent/store/incident_folder.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/config/state_folder.h"

namespace barostat::store {
namespace {

// Room for the record that is being written, and for its last version beside it.
constexpr Bytes kRoomForWriting = kibibytes(256);
constexpr std::int64_t kStatBlockBytes = 512;

std::string incident_folder(const std::string& state_folder) {
  return join_path(state_folder, "incidents");
}

std::string file_name_of(IncidentName name) {
  return fmt::format("{}-{}.json", name.number, name_of(name.condition));
}

std::optional<IncidentName> parse_incident_name(const std::string& file) {
  const auto number = parse_integer(split(file, '-').front());
  if (!number || *number >= INT32_MAX) return std::nullopt;
  for (const Condition condition : kConditions) {
    if (file == file_name_of({*number, condition})) return IncidentName{*number, condition};
  }
  return std::nullopt;
}

Bytes space_taken_by(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  return Bytes(std::max<std::int64_t>(status.st_size, status.st_blocks * kStatBlockBytes));
}

// A power cut may have left them.
void remove_drafts(const std::string& folder) {
  const auto files = list_folder(folder);
  if (!files) return;
  for (const std::string& file : *files) {
    if (config::is_state_draft(file)) ::unlink(join_path(folder, file).c_str());
  }
}

void make_room_for(IncidentName kept, const std::string& state_folder) {
  const auto names = list_incidents(state_folder);
  if (!names) return;
  std::size_t count = 1;
  Bytes size = kRoomForWriting;
  for (auto name = names->rbegin(); name != names->rend(); ++name) {
    if (*name == kept) continue;
    const std::string path = join_path(incident_folder(state_folder), file_name_of(*name));
    size += space_taken_by(path);
    if (++count > kMostIncidents || size > kMostIncidentBytes) ::unlink(path.c_str());
  }
}

void make_room_for_recording(std::int64_t kept, const std::string& state_folder) {
  const auto files = list_folder(parent_folder(recording_path(state_folder, kept)));
  const auto names = list_incidents(state_folder);
  if (!files || !names) return;
  std::set<std::int64_t, std::greater<>> numbers;
  for (const std::string& file : *files) {
    if (const auto number = parse_integer(split(file, '.').front())) numbers.insert(*number);
  }
  Bytes size;
  for (const std::int64_t number : numbers) {
    if (number == kept) continue;
    const std::string path = recording_path(state_folder, number);
    size += space_taken_by(path);
    const bool is_orphan = !names->empty() && number < names->front().number;
    if (is_orphan || size > kMostRecordingBytes) ::unlink(path.c_str());
  }
}

}  // namespace

Result<std::vector<IncidentName>> list_incidents(const std::string& state_folder) {
  std::vector<IncidentName> names;
  const auto files = list_folder(incident_folder(state_folder));
  if (!files && files.error().system_code == ENOENT) return names;
  if (!files) return files.error();
  for (const std::string& file : *files) {
    if (const auto name = parse_incident_name(file)) names.push_back(*name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

Result<Json> load_incident(const std::string& state_folder, IncidentName name) {
  return config::load_state(incident_folder(state_folder), file_name_of(name));
}

Result<Done> store_incident(const std::string& state_folder, IncidentName name, Json record) {
  remove_drafts(incident_folder(state_folder));
  make_room_for(name, state_folder);
  return config::store_state(incident_folder(state_folder), file_name_of(name), std::move(record));
}

std::string recording_path(const std::string& state_folder, std::int64_t number) {
  return join_path(state_folder, fmt::format("recordings/{}.jsonl", number));
}

Result<Done> store_recording(const std::string& state_folder, std::int64_t number,
                             const std::function<void(FileDraft&)>& write) {
  const std::string path = recording_path(state_folder, number);
  if (auto made = make_folders(parent_folder(path)); !made) return made;
  remove_drafts(parent_folder(path));
  make_room_for_recording(number, state_folder);
  FileDraft draft(path, 0600);
  write(draft);
  return draft.finish(true);
}

}  // namespace barostat::store
