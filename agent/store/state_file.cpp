#include "agent/store/state_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"

namespace barostat::store {
namespace {

constexpr int kStateVersion = 1;

Result<Done> flush_folder(const std::string& path) {
  const Fd folder = open_folder(path);
  if (folder && ::fsync(folder.get()) == 0) return Done{};
  return errno_error(path);
}

std::vector<std::string> paths_in(const std::string& folder) {
  auto names = list_folder(folder);
  if (!names) return {};
  for (std::string& name : *names) name = join_path(folder, name);
  return std::move(*names);
}

void remove_if_draft(const std::string& path) {
  if (path.substr(path.rfind('/') + 1).starts_with(kDraftPrefix)) ::unlink(path.c_str());
}

}  // namespace

StateFile json_file(std::string name, Json content) {
  content.at("version") = kStateVersion;
  return {std::move(name), to_json_text(content)};
}

Result<Json> load_json_file(const std::string& folder, std::string_view name) {
  const std::string path = join_path(folder, name);
  const auto text = read_file(path, kMaxManifestFileSize);
  if (!text) return text.error();
  auto content = parse_json(*text, path);
  if (!content || (*content)["version"].integer() == kStateVersion) return content;
  return Error{fmt::format("{}: not of format version {}", printable(path), kStateVersion)};
}

Result<Done> write_state_file(const std::string& folder, const StateFile& file) {
  const std::string path = join_path(folder, file.name);
  const std::string parent = parent_folder(path);
  if (!file.text && !file.stream) {
    if (!path_exists(path)) return Done{};
    return ::unlink(path.c_str()) == 0 ? flush_folder(parent) : errno_error(path);
  }
  if (file.text) {
    const auto old = read_file(path, kMaxManifestFileSize);
    if (old && *old == *file.text) return Done{};
  }
  if (!is_folder(parent)) {
    if (auto made = make_folders(parent); !made) return made;
    std::ignore = flush_folder(parent_folder(parent));
  }
  if (file.make_room != nullptr) file.make_room(folder, file);
  FileDraft draft(path, 0600);
  file.text ? draft.append(*file.text) : file.stream(draft);
  const auto written = draft.finish(true);
  return written ? flush_folder(parent) : written;
}

void remove_drafts(const std::string& folder) {
  for (const std::string& path : paths_in(folder)) {
    remove_if_draft(path);
    for (const std::string& below : paths_in(path)) remove_if_draft(below);
  }
}

}  // namespace barostat::store
