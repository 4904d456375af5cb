#include "agent/store/incident_folder.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::store {
namespace {

// Room for the record that is being written, and for its last version beside it.
constexpr Bytes kRoomForWriting = kibibytes(256);
constexpr std::int64_t kStatBlockBytes = 512;

std::string incident_folder(const std::string& state_folder) {
  return join_path(state_folder, "incidents");
}

std::string file_name_of(IncidentName name) {
  return fmt::format("{}-{}.json", name.number,
                     name.condition ? name_of(*name.condition) : kOomKillCondition);
}

std::optional<IncidentName> parse_incident_name(const std::string& file) {
  const auto number = parse_integer(split(file, '-').front());
  if (!number || *number >= INT32_MAX) return std::nullopt;
  for (const Condition condition : kConditions) {
    if (file == file_name_of({*number, condition})) return IncidentName{*number, condition};
  }
  const IncidentName of_kill{*number, std::nullopt};
  return file == file_name_of(of_kill) ? std::optional(of_kill) : std::nullopt;
}

Bytes space_taken_by(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  return Bytes(std::max<std::int64_t>(status.st_size, status.st_blocks * kStatBlockBytes));
}

template <bool IsOomKill>
void make_room_for_record(const std::string& state_folder, std::int64_t kept) {
  const auto names = list_incidents(state_folder);
  if (!names) return;
  std::size_t count = 1;
  Bytes size = kRoomForWriting;
  for (auto name = names->rbegin(); name != names->rend(); ++name) {
    if (name->number == kept || name->is_oom_kill() != IsOomKill) continue;
    const std::string path = join_path(incident_folder(state_folder), file_name_of(*name));
    size += space_taken_by(path);
    if (++count > quota_of(IsOomKill).records || size > quota_of(IsOomKill).size)
      ::unlink(path.c_str());
  }
}

void make_room_for_recording(const std::string& state_folder, std::int64_t kept) {
  const auto files = list_folder(parent_folder(recording_path(state_folder, kept)));
  auto names = list_incidents(state_folder);
  if (!files || !names) return;
  std::erase_if(*names, [](IncidentName name) { return name.is_oom_kill(); });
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
  return load_json_file(incident_folder(state_folder), file_name_of(name));
}

StateFile incident_file(IncidentName name, Json record) {
  StateFile file = json_file(join_path(incident_folder(""), file_name_of(name)), std::move(record));
  file.incident = name.number;
  file.is_oom_kill = name.is_oom_kill();
  file.make_room = name.is_oom_kill() ? make_room_for_record<true> : make_room_for_record<false>;
  return file;
}

std::string recording_path(const std::string& state_folder, std::int64_t number) {
  return join_path(state_folder, fmt::format("recordings/{}.jsonl", number));
}

StateFile recording_file(std::int64_t number, std::function<void(FileDraft&)> write) {
  return {recording_path("", number), std::nullopt, std::move(write), number,
          make_room_for_recording};
}

}  // namespace barostat::store
