#include "agent/config/discovery/host_files.h"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/host_paths.h"
#include "agent/base/text.h"
#include "agent/config/discovery/toml.h"
#include "probes/dead_mounts.h"

namespace barostat::config {

std::string HostFiles::locate(std::string_view path) const { return join_path(root_, path); }

std::string HostFiles::follow(std::string_view path) const {
  return answers(locate(path)) ? as_host_opens(root_, locate(path)) : "";
}

bool HostFiles::answers(const std::string& located_path) const {
  if (probes::is_on_dead_mount(located_path)) {
    note_fault(printable(located_path) + ": its filesystem does not answer");
    met_dead_mount_ = true;
    return false;
  }
  note_looked_at(located_path);
  return true;
}

bool HostFiles::exists(std::string_view path) const { return path_exists(follow(path)); }

std::string HostFiles::first_existing(const std::vector<std::string>& paths) const {
  const auto found =
      std::find_if(paths.begin(), paths.end(), [&](const auto& path) { return exists(path); });
  return found == paths.end() ? paths.front() : *found;
}

std::vector<std::string> HostFiles::matching(const std::string& pattern) const {
  const std::string folder = parent_folder(pattern);
  const std::string name_pattern = pattern.substr(pattern.rfind('/') + 1);
  std::vector<std::string> paths;
  const auto names = list_folder(follow(folder));
  if (!names) return paths;
  note_looked_at(locate(pattern));
  for (const auto& name : *names) {
    const std::string path = join_path(folder, name);
    if (fnmatch(name_pattern.c_str(), name.c_str(), 0) == 0 && !is_folder(follow(path))) {
      paths.push_back(path);
    }
  }
  return paths;
}

std::optional<std::string> HostFiles::read_text(std::string_view path) {
  const auto text = read_file(follow(path), kMaxConfigFileSize);
  if (!text) {
    const int code = text.error().system_code;
    if (code != ENOENT && code != ENOTDIR) note_fault(text.error().message);
    return std::nullopt;
  }
  note_source(locate(path));
  return normalize_saved_text(*text);
}

Json HostFiles::read_yaml(std::string_view path) {
  const auto text = read_text(path);
  if (!text) return {};
  const auto documents = parse_documents(*text, locate(path));
  if (!documents) note_fault(documents.error().message);
  return documents && !documents->empty() ? documents->front() : Json();
}

Json HostFiles::read_toml(std::string_view path) {
  const auto text = read_text(path);
  if (!text) return {};
  const auto document = parse_toml(*text, locate(path));
  if (!document) note_fault(document.error().message);
  return document ? *document : Json();
}

void HostFiles::note_ignored(const std::string& remark) { notes_.push_back("ignored " + remark); }

void HostFiles::note_fault(const std::string& fault) const {
  if (std::find(faults_.begin(), faults_.end(), fault) == faults_.end()) faults_.push_back(fault);
}

void HostFiles::note_source(const std::string& located_path) {
  if (std::find(sources_.begin(), sources_.end(), located_path) == sources_.end()) {
    sources_.push_back(located_path);
  }
}

std::vector<std::string> texts_of(const Json& value) {
  std::vector<std::string> texts;
  if (!value.text().empty()) texts.push_back(value.text());
  for (const Json& item : value.items()) {
    if (!item.text().empty()) texts.push_back(item.text());
  }
  return texts;
}

}  // namespace barostat::config
