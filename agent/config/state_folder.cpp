#include "agent/config/state_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::config {
namespace {

constexpr int kStateVersion = 1;
constexpr const char* kStateFolderOfUnit = "/var/lib/barostat";

bool flush_to_disk(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file && ::fsync(file.get()) == 0;
}

}  // namespace

std::string state_folder(const Settings& settings) {
  return settings.state_dir.empty() ? settings.runtime_dir : settings.state_dir;
}

std::string find_state_folder(const Settings& settings) {
  const bool as_installed =
      settings.state_dir.empty() && settings.runtime_dir == Settings().runtime_dir;
  return as_installed && is_folder(kStateFolderOfUnit) ? kStateFolderOfUnit
                                                       : state_folder(settings);
}

Result<Done> store_state(const std::string& folder, std::string_view name, Json content) {
  content.at("version") = kStateVersion;
  const std::string text = to_json_text(content);
  const std::string path = join_path(folder, name);
  if (const auto old = read_file(path, kMaxManifestFileSize); old && *old == text) return Done{};
  if (!is_folder(folder)) {
    if (auto made = make_folders(folder); !made) return made;
    flush_to_disk(parent_folder(folder));
  }
  const std::string draft = path + ".new";
  if (auto written = replace_file(draft, text, 0600); !written) return written;
  if (flush_to_disk(draft) && std::rename(draft.c_str(), path.c_str()) == 0 &&
      flush_to_disk(folder)) {
    return Done{};
  }
  return errno_error(path);
}

bool is_state_draft(std::string_view name) {
  return name.starts_with(".barostat-") || name.ends_with(".json.new");
}

Result<Json> load_state(const std::string& folder, std::string_view name) {
  const std::string path = join_path(folder, name);
  const auto text = read_file(path, kMaxManifestFileSize);
  if (!text) return text.error();
  auto content = parse_json(*text, path);
  if (!content || (*content)["version"].integer() == kStateVersion) return content;
  return Error{fmt::format("{}: not of format version {}", printable(path), kStateVersion)};
}

}  // namespace barostat::config
