#include "agent/config/discovery/runtime_settings.h"

#include <algorithm>
#include <map>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/config/discovery/containerd_config.h"
#include "agent/config/discovery/snap_revision.h"
#include "agent/config/discovery/systemd_unit.h"

namespace barostat::config {
namespace {

constexpr const char* kUsualCniConfDir = "/etc/cni/net.d";
constexpr const char* kUsualCniBinDir = "/opt/cni/bin";

// The folders that may be in force, the likeliest first.
using FolderCandidates = std::vector<probes::HostPath>;

struct RuntimeFolders {
  FolderCandidates root;
  FolderCandidates cni_conf{{kUsualCniConfDir}};
  FolderCandidates cni_bin{{kUsualCniBinDir}};
  FolderCandidates images;  // none if they are in the root, as far as is known
};

// A relative path or a template's variable says nothing that we can follow.
void take_named(FolderCandidates& folders, const std::vector<std::string>& paths) {
  FolderCandidates named;
  for (const auto& path : paths) {
    if (path.starts_with('/')) named.push_back({with_current_snap_revision(path), false});
  }
  if (!named.empty()) folders = std::move(named);
}

void add_guess(FolderCandidates& folders, const std::string& path) {
  if (std::none_of(folders.begin(), folders.end(),
                   [&](const auto& folder) { return folder.path == path; })) {
    folders.push_back({path});
  }
}

// Those of the running process, else of its unit.
CommandLine daemon_flags(HostFiles& files, const NodeProcesses& processes,
                         const std::string& name) {
  return processes.contains(name) ? processes.at(name) : read_unit(files, name).command;
}

// For a bundled runtime that has no config to say where it looks.
RuntimeFolders habitual_folders(const RuntimeLayout& runtime) {
  RuntimeFolders folders{{{runtime.root}}, {}, {}};
  for (const auto& path : runtime.cni_conf_dirs) add_guess(folders.cni_conf, path);
  for (const auto& path : runtime.cni_bin_dirs) add_guess(folders.cni_bin, path);
  add_guess(folders.cni_conf, kUsualCniConfDir);
  add_guess(folders.cni_bin, kUsualCniBinDir);
  return folders;
}

RuntimeLayout system_containerd(HostFiles& files, const NodeProcesses& processes,
                                const std::string& endpoint) {
  const std::string name = containerd_at(endpoint);
  return {.flags = daemon_flags(files, processes, processes.contains(name) ? name : "containerd"),
          .config = "/etc/containerd/config.toml",
          .root = "/var/lib/containerd"};
}

RuntimeFolders containerd_folders(HostFiles& files, const RuntimeLayout& containerd) {
  const CommandLine& flags = containerd.flags;
  const auto config =
      read_containerd_config(files, flags.value("--config", flags.value("-c", containerd.config)));
  RuntimeFolders folders =
      config ? RuntimeFolders{{{containerd.root}}} : habitual_folders(containerd);
  if (config) {
    take_named(folders.root, {config->root});
    take_named(folders.cni_conf, config->cni_conf_dirs.named);
    take_named(folders.cni_bin, config->cni_bin_dirs.named);
    if (config->cni_conf_dirs.may_be_default) add_guess(folders.cni_conf, kUsualCniConfDir);
    if (config->cni_bin_dirs.may_be_default) add_guess(folders.cni_bin, kUsualCniBinDir);
  }
  take_named(folders.root, {flags.value("--root")});

  ContainerdConfig named = config.value_or(ContainerdConfig());
  const probes::HostPath& root = folders.root.front();
  const std::string usual =
      join_path(root.path, std::string(kSnapshotterPrefix) + named.snapshotter);
  if (files.exists(usual)) folders.images = {{usual, root.guessed}};
  take_named(folders.images, {named.snapshotter_roots[named.snapshotter]});
  return folders;
}

// As containers/storage: one main file, then drop-ins by name, where a later folder's file hides an
// earlier one of the same name.
std::vector<std::string> storage_config_files(const HostFiles& files) {
  std::map<std::string, std::string> drop_ins;
  for (const std::string top : {"/usr/share/containers", "/etc/containers"}) {
    for (const char* pattern : {"/storage.conf.d/*.conf", "/storage.rootful.conf.d/*.conf"}) {
      for (const std::string& path : files.matching(top + pattern))
        drop_ins[path.substr(path.rfind('/'))] = path;
    }
  }
  std::vector<std::string> paths{
      files.first_existing({"/etc/containers/storage.conf", "/usr/share/containers/storage.conf"})};
  for (const auto& [name, path] : drop_ins) paths.push_back(path);
  return paths;
}

RuntimeFolders crio_folders(HostFiles& files, const CommandLine& flags,
                            std::string& default_network) {
  RuntimeFolders folders{{{"/var/lib/containers/storage"}}};
  for (const std::string& path : storage_config_files(files)) {
    const Json storage = files.read_toml(path)["storage"];
    take_named(folders.root, texts_of(storage["graphroot"]));
    take_named(folders.images, texts_of(storage["imagestore"]));
  }
  std::vector<std::string> paths =
      files.matching(flags.value("--config-dir", "/etc/crio/crio.conf.d") + "/*");
  paths.insert(paths.begin(), flags.value("--config", flags.value("-c", "/etc/crio/crio.conf")));
  for (const auto& path : paths) {
    const Json config = files.read_toml(path);
    const Json& network = config["crio"]["network"];
    take_named(folders.root, texts_of(config["crio"]["root"]));
    take_named(folders.images, texts_of(config["crio"]["imagestore"]));
    take_named(folders.cni_conf, texts_of(network["network_dir"]));
    std::vector<std::string> plugin_dirs = texts_of(network["plugin_dirs"]);
    plugin_dirs.push_back(network["plugin_dir"].text());
    take_named(folders.cni_bin, plugin_dirs);
    if (network.has("cni_default_network")) default_network = network["cni_default_network"].text();
  }
  take_named(folders.root, {flags.value("--root")});
  take_named(folders.images, {flags.value("--imagestore")});
  take_named(folders.cni_conf, {flags.value("--cni-config-dir")});
  take_named(folders.cni_bin, flags.values("--cni-plugin-dir"));
  default_network = flags.value("--cni-default-network", default_network);
  return folders;
}

RuntimeFolders cri_dockerd_folders(HostFiles& files) {
  RuntimeFolders folders;
  const CommandLine flags = read_unit(files, "cri-docker").command;
  const std::string bin_dirs = flags.value("--cni-bin-dir");
  const auto listed = split(bin_dirs, ',');
  take_named(folders.cni_conf, {flags.value("--cni-conf-dir")});
  take_named(folders.cni_bin, std::vector<std::string>(listed.begin(), listed.end()));
  return folders;
}

FolderCandidates docker_root(HostFiles& files) {
  FolderCandidates root{{"/var/lib/docker"}};
  const CommandLine flags = read_unit(files, "docker").command;
  const Json config = files.read_yaml(flags.value("--config-file", "/etc/docker/daemon.json"));
  take_named(root, {flags.value("--data-root", config["data-root"].text())});
  return root;
}

bool runs_crio(const HostFiles& files, const NodeProcesses& processes, const std::string& socket) {
  if (!socket.empty()) return socket.find("crio") != std::string::npos;
  if (processes.contains("containerd")) return false;
  return processes.contains("crio") ||
         (files.exists("/etc/crio") && !files.exists("/etc/containerd/config.toml"));
}

// Of several, the first that holds a file. That choice is a guess.
probes::HostPath choose_conf_dir(const HostFiles& files, const FolderCandidates& folders) {
  if (folders.size() == 1) return folders.front();
  std::vector<std::string> paths;
  for (const auto& folder : folders) {
    if (!files.matching(folder.path + "/*").empty()) return {folder.path};
    paths.push_back(folder.path);
  }
  return {files.first_existing(paths)};
}

FolderCandidates choose_bin_dirs(const HostFiles& files, const FolderCandidates& folders) {
  FolderCandidates chosen = folders;
  std::erase_if(chosen,
                [&](const auto& folder) { return folder.guessed && !files.exists(folder.path); });
  return chosen.empty() ? FolderCandidates{folders.front()} : chosen;
}

}  // namespace

RuntimeSettings read_runtime_settings(HostFiles& files, const Distribution& distribution,
                                      const NodeProcesses& processes, const std::string& endpoint) {
  const auto& own = distribution.bundled_runtime;
  const std::string socket = socket_path(endpoint.empty() && own ? own->socket : endpoint);
  const RuntimeLayout* bundled = own && socket == socket_path(own->socket) ? &*own : nullptr;
  RuntimeSettings settings;
  RuntimeFolders folders;
  std::string program = containerd_at(socket);
  if (runs_crio(files, processes, socket)) {
    program = "crio";
    settings.runtime = probes::Runtime::Crio;
    folders =
        crio_folders(files, daemon_flags(files, processes, "crio"), settings.cni_default_network);
  } else if (socket.find("cri-dockerd") != std::string::npos) {
    folders = bundled != nullptr ? habitual_folders(*bundled) : cri_dockerd_folders(files);
    folders.root = docker_root(files);
  } else {
    folders = containerd_folders(
        files, bundled != nullptr ? *bundled : system_containerd(files, processes, socket));
  }
  if (processes.contains(program)) settings.process = processes.at(program).source;
  settings.root = folders.root.front();
  settings.images = folders.images.empty() ? settings.root : folders.images.front();
  settings.cni_conf_dir = choose_conf_dir(files, folders.cni_conf);
  settings.cni_bin_dirs = choose_bin_dirs(files, folders.cni_bin);
  return settings;
}

}  // namespace barostat::config
