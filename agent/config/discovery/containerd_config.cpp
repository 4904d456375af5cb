#include "agent/config/discovery/containerd_config.h"

#include <algorithm>
#include <array>

#include "agent/base/files.h"

namespace barostat::config {
namespace {

// Ends a cycle of imports that spells its paths differently each time.
constexpr std::size_t kMaxContainerdFiles = 256;
// The CRI plugin's name in versions 1, 2, and 3 or later of the config.
constexpr std::array<std::string_view, 3> kCriSections{"cri", "io.containerd.grpc.v1.cri",
                                                       "io.containerd.cri.v1.runtime"};

void merge_folders(ContainerdFolders& folders, const std::vector<std::string>& named, bool surely) {
  if (named.empty()) return;
  if (surely) folders = {.may_be_default = false};
  folders.named.insert(folders.named.end(), named.begin(), named.end());
}

// `version` is that of the main file.
void merge_cri_sections(ContainerdConfig& config, const Json& plugins, std::int64_t version) {
  const std::string_view own = kCriSections.at(
      static_cast<std::size_t>(std::clamp<std::int64_t>(version, 1, kCriSections.size()) - 1));
  // containerd 1 lets an import replace the whole section, and containerd 2 merges it.
  if (version < 3 && plugins.has(own)) {
    config.cni_conf_dirs.may_be_default = config.cni_bin_dirs.may_be_default = true;
  }
  const auto merge = [&](std::string_view section) {
    const Json& cni = plugins[section]["cni"];
    merge_folders(config.cni_conf_dirs, texts_of(cni["conf_dir"]), section == own);
    // With both, containerd takes bin_dir or refuses to start.
    merge_folders(config.cni_bin_dirs,
                  texts_of(cni[cni["bin_dir"].text().empty() ? "bin_dirs" : "bin_dir"]),
                  section == own);
  };
  merge(own);
  // Some releases migrate the section of another version, and some ignore it.
  for (const std::string_view section : kCriSections) {
    if (section != own) merge(section);
  }
}

void merge_snapshotters(ContainerdConfig& config, const Json& file) {
  const auto take = [](std::string& setting, const Json& value) {
    if (!value.text().empty()) setting = value.text();
  };
  const Json& plugins = file["plugins"];
  for (const std::string_view section : kCriSections) {
    take(config.snapshotter, plugins[section]["containerd"]["snapshotter"]);
  }
  take(config.snapshotter, plugins["io.containerd.cri.v1.images"]["snapshotter"]);
  for (const auto& [section, plugin] : plugins.members()) {
    // Version 1 of the config has the bare name.
    const std::size_t name_at =
        section.starts_with(kSnapshotterPrefix) ? kSnapshotterPrefix.size() : 0;
    take(config.snapshotter_roots[section.substr(name_at)], plugin["root_path"]);
  }
  for (const auto& [name, proxy] : file["proxy_plugins"].members()) {
    take(config.snapshotter_roots[name], proxy["exports"]["root"]);
  }
}

}  // namespace

std::optional<ContainerdConfig> read_containerd_config(HostFiles& files, const std::string& main) {
  ContainerdConfig config;
  std::int64_t version = 1;
  std::vector<std::string> queue{main};
  for (std::size_t i = 0; i < queue.size() && i < kMaxContainerdFiles; ++i) {
    const std::string path = queue[i];
    const Json file = files.read_toml(path);
    if (i == 0 && file.is_null()) return std::nullopt;
    if (i == 0) version = file["version"].integer().value_or(1);
    if (!file["root"].text().empty()) config.root = file["root"].text();
    merge_cri_sections(config, file["plugins"], version);
    merge_snapshotters(config, file);
    for (const auto& pattern : texts_of(file["imports"])) {
      const auto whole =
          pattern.starts_with('/') ? pattern : join_path(parent_folder(path), pattern);
      for (auto& import : files.matching(whole)) {
        if (std::find(queue.begin(), queue.end(), import) == queue.end()) queue.push_back(import);
      }
    }
  }
  return config;
}

}  // namespace barostat::config
