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
  return fmt::format("{}-{}.json", name.number, name.condition_text());
}

std::optional<IncidentName> parse_incident_name(const std::string& file) {
  const auto number = parse_integer(split(file, '-').front());
  if (!number || *number >= INT32_MAX) return std::nullopt;
  for (const IncidentKind kind : {IncidentKind::Pressure, IncidentKind::OomKill,
                                  IncidentKind::KubeletPressure, IncidentKind::KubeletEviction}) {
    for (const Condition condition : kConditions) {
      if (const IncidentName name{*number, condition, kind}; file == file_name_of(name))
        return name;
    }
  }
  return std::nullopt;
}

Bytes space_taken_by(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  return Bytes(std::max<std::int64_t>(status.st_size, status.st_blocks * kStatBlockBytes));
}

void make_room_for_record(const std::string& state_folder, const StateFile& file) {
  const IncidentQuota quota = quota_of(file.kind);
  const auto names = list_incidents(state_folder);
  if (!names) return;
  std::size_t count = 1;
  Bytes size = kRoomForWriting;
  for (auto name = names->rbegin(); name != names->rend(); ++name) {
    if (name->number == file.incident || name->kind != file.kind) continue;
    const std::string path = join_path(incident_folder(state_folder), file_name_of(*name));
    size += space_taken_by(path);
    if (++count > quota.records || size > quota.size) ::unlink(path.c_str());
  }
}

void make_room_for_recording(const std::string& state_folder, const StateFile& recording) {
  const std::int64_t kept = recording.incident;
  const auto files = list_folder(parent_folder(recording_path(state_folder, kept)));
  auto names = list_incidents(state_folder);
  if (!files || !names) return;
  std::erase_if(*names, [](IncidentName name) { return name.kind != IncidentKind::Pressure; });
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

std::string IncidentName::condition_text() const {
  switch (kind) {
    case IncidentKind::OomKill: return std::string(kOomKillCondition);
    case IncidentKind::KubeletPressure:
      return fmt::format("{}{}", kKubeletPrefix, name_of(condition));
    case IncidentKind::KubeletEviction: return fmt::format("{}Eviction", kKubeletPrefix);
    case IncidentKind::Pressure: break;
  }
  return std::string(name_of(condition));
}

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
  file.kind = name.kind;
  file.make_room = make_room_for_record;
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
