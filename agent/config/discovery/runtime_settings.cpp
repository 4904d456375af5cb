#include "agent/config/discovery/runtime_settings.h"

#include <algorithm>

#include "agent/base/files.h"

namespace barostat::config {
namespace {

constexpr const char* kUsualCniConfDir = "/etc/cni/net.d";
constexpr const char* kUsualCniBinDir = "/opt/cni/bin";
// Ends a cycle of imports that spells its paths differently each time.
constexpr std::size_t kMaxContainerdFiles = 256;

// A relative path or a template's variable says nothing that we can follow.
void take_named_path(probes::HostPath& path, const std::string& named) {
  if (named.starts_with('/')) path = {named, false};
}

void take_named_bin_dirs(RuntimeSettings& settings, const Json& list, const Json& single) {
  std::vector<probes::HostPath> folders;
  for (const Json* value : {&list, &single}) {
    for (auto& folder : texts_of(*value)) {
      if (folder.starts_with('/')) folders.push_back({std::move(folder), false});
    }
  }
  if (!folders.empty()) settings.cni_bin_dirs = std::move(folders);
}

// The CRI plugin has had a new name in each version of the config.
const Json& cri_section(const Json& config) {
  const Json& plugins = config["plugins"];
  const Json& newest = plugins["io.containerd.cri.v1.runtime"];
  if (config["version"].integer().value_or(1) >= 3) return newest;
  for (const auto* name : {"io.containerd.grpc.v1.cri", "cri"}) {
    if (plugins.has(name)) return plugins[name];
  }
  return newest;
}

// Whether there was a config to read.
bool read_containerd_config(HostFiles& files, const std::string& main, RuntimeSettings& settings) {
  std::vector<std::string> queue{main};
  std::optional<std::int64_t> version;
  bool bin_dirs_in_doubt = false;
  for (std::size_t i = 0; i < queue.size() && i < kMaxContainerdFiles; ++i) {
    const std::string path = queue[i];
    const Json config = files.read_toml(path);
    if (config.is_null()) continue;
    if (i == 0) version = config["version"].integer().value_or(1);
    const Json& cri = cri_section(config);
    const Json& cni = cri["cni"];
    take_named_path(settings.root, config["root"].text());
    take_named_path(settings.cni_conf_dir, cni["conf_dir"].text());
    take_named_bin_dirs(settings, cni["bin_dirs"], cni["bin_dir"]);
    // containerd 1 lets an import replace the whole section, and containerd 2 merges it.
    if (!cri.is_null())
      bin_dirs_in_doubt = version < 3 && !cni.has("bin_dir") && !cni.has("bin_dirs");
    for (const auto& pattern : texts_of(config["imports"])) {
      const auto whole =
          pattern.starts_with('/') ? pattern : join_path(parent_folder(path), pattern);
      for (auto& import : files.matching(whole)) {
        if (std::find(queue.begin(), queue.end(), import) == queue.end()) queue.push_back(import);
      }
    }
  }
  if (bin_dirs_in_doubt && !settings.cni_bin_dirs.empty() && files.exists(kUsualCniBinDir)) {
    settings.cni_bin_dirs.push_back({kUsualCniBinDir});
  }
  return version.has_value();
}

void read_crio_config(HostFiles& files, RuntimeSettings& settings) {
  settings.runtime = probes::Runtime::Crio;
  settings.root = {"/var/lib/containers/storage"};
  take_named_path(settings.root,
                  files.read_toml("/etc/containers/storage.conf")["storage"]["graphroot"].text());
  std::vector<std::string> paths = files.matching("/etc/crio/crio.conf.d/*");
  paths.insert(paths.begin(), "/etc/crio/crio.conf");
  for (const auto& path : paths) {
    const Json config = files.read_toml(path);
    const Json& network = config["crio"]["network"];
    take_named_path(settings.root, config["crio"]["root"].text());
    take_named_path(settings.cni_conf_dir, network["network_dir"].text());
    take_named_bin_dirs(settings, network["plugin_dirs"], network["plugin_dir"]);
    if (network.has("cni_default_network")) {
      settings.cni_default_network = network["cni_default_network"].text();
    }
  }
}

bool runs_crio(const HostFiles& files, const NodeProcesses& processes,
               const std::string& endpoint) {
  if (!endpoint.empty()) return endpoint.find("crio") != std::string::npos;
  if (processes.contains("containerd")) return false;
  return processes.contains("crio") ||
         (files.exists("/etc/crio") && !files.exists("/etc/containerd/config.toml"));
}

// A config that names no folder leaves the runtime's default in force, so that one goes first.
void guess_cni_folders(const HostFiles& files, const Distribution& distribution, bool has_config,
                       RuntimeSettings& settings) {
  const auto with_usual = [&](std::vector<std::string> habits, const char* usual) {
    habits.insert(has_config ? habits.begin() : habits.end(), usual);
    return habits;
  };
  if (settings.cni_conf_dir.path.empty()) {
    settings.cni_conf_dir = {
        files.first_existing(with_usual(distribution.cni_conf_dirs, kUsualCniConfDir))};
  }
  if (!settings.cni_bin_dirs.empty()) return;
  const auto bin_dirs = with_usual(distribution.cni_bin_dirs, kUsualCniBinDir);
  for (const auto& folder : bin_dirs) {
    if (files.exists(folder)) settings.cni_bin_dirs.push_back({folder});
  }
  if (settings.cni_bin_dirs.empty()) settings.cni_bin_dirs.push_back({bin_dirs.front()});
}

}  // namespace

RuntimeSettings read_runtime_settings(HostFiles& files, const Distribution& distribution,
                                      const NodeProcesses& processes, const std::string& endpoint) {
  RuntimeSettings settings{.root = {distribution.containerd_root}};
  bool has_config = true;
  if (runs_crio(files, processes, endpoint)) {
    read_crio_config(files, settings);
  } else if (endpoint.find("cri-dockerd") != std::string::npos) {
    settings.root = {"/var/lib/docker"};
    take_named_path(settings.root, files.read_yaml("/etc/docker/daemon.json")["data-root"].text());
  } else {
    const CommandLine& flags = distribution.containerd;
    has_config = read_containerd_config(
        files, flags.value("--config", flags.value("-c", distribution.containerd_config)),
        settings);
    take_named_path(settings.root, flags.value("--root"));
  }
  guess_cni_folders(files, distribution, has_config, settings);
  return settings;
}

}  // namespace barostat::config
