#include "agent/config/cluster_files.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/config/ini.h"
#include "agent/model/settings_map.h"

namespace barostat::config {
namespace {

constexpr Bytes kMostClusterText = kibibytes(128);

Result<Selector> selector_in(const ConfigFile& file) {
  const auto lines = parse_ini(file.text, file.path);
  if (!lines) return lines.error();
  Selector selector;
  for (const Assignment& line : *lines) {
    if (line.key != kSelectorKey) continue;
    if (!selector.empty())
      return Error{line.place() + ": it is given twice: join the two selectors with a comma"};
    auto parsed = parse_selector(line.value);
    if (!parsed) return Error{line.place() + ": " + parsed.error().message};
    selector = std::move(*parsed);
  }
  return selector;
}

}  // namespace

Result<std::vector<ClusterFile>> cluster_files_in(const Json& config_map) {
  std::vector<ClusterFile> files;
  Bytes size;
  // kubectl puts a file that is not UTF-8 under binaryData.
  for (const std::string_view part : {"data", "binaryData"}) {
    for (const auto& [key, value] : config_map[part].members()) {
      if (!key.ends_with(".conf")) continue;
      ConfigFile file{fmt::format("{}/{}", kSettingsMapFullName, key), value.text()};
      if (part != "data" || !(value.is_string() || value.is_null())) {
        return Error{printable(file.path) +
                     ": this is not text: give lines of KEY = VALUE, in UTF-8"};
      }
      size += Bytes(std::ssize(file.path) + std::ssize(file.text));
      if (size > kMostClusterText) {
        return Error{fmt::format("{}: the keys that end in .conf may hold {} in all: shorten them",
                                 kSettingsMapFullName, format_bytes(kMostClusterText))};
      }
      auto nodes = selector_in(file);
      if (!nodes) return nodes.error();
      files.push_back({std::move(file), std::move(*nodes)});
    }
  }
  if (const auto& keys = config_map["data"].members(); files.empty() && !keys.empty()) {
    return Error{
        fmt::format("{}: no key ends in .conf, so none is read: put the settings under a key such "
                    "as 10-all.conf",
                    kSettingsMapFullName)};
  }
  const auto path_of = [](const ClusterFile& one) { return one.file.path; };
  std::ranges::sort(files, {}, path_of);
  if (const auto twice = std::ranges::adjacent_find(files, {}, path_of); twice != files.end())
    return Error{printable(twice->file.path) + ": this key is given twice: rename one"};
  return files;
}

std::vector<ConfigFile> files_for_node(const std::vector<ClusterFile>& files,
                                       const Labels& labels) {
  std::vector<ConfigFile> chosen;
  for (const ClusterFile& one : files) {
    if (matches(one.nodes, labels)) chosen.push_back(one.file);
  }
  return chosen;
}

}  // namespace barostat::config
