#include "agent/config/discovery/discover.h"

#include <sys/utsname.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "agent/base/clock.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/config/discovery/kubelet_settings.h"
#include "agent/config/discovery/runtime_settings.h"

namespace barostat::config {

struct HostMemory {
  NodeProcesses processes;
  std::optional<Installation> installation;
  std::optional<KubeletSettings> kubelet;
  std::optional<RuntimeSettings> runtime;
  std::optional<RuntimeSettings> runtime_as_started;
  WallTime cni_moved_at;
};

namespace {

// Remembers a part that was read without a fault, or else puts the remembered one in its place.
// Returns why the part is in doubt; empty if it is not.
template <class Part>
std::string keep_last_good(Part& part, std::optional<Part>& last_good, HostFiles& files,
                           std::vector<std::string>& warnings) {
  const std::vector<std::string> faults = files.take_faults();
  for (const std::string& fault : faults) {
    const std::string warning =
        fault + (last_good ? "; the last good values stay" : "; what depends on it is unknown");
    if (std::find(warnings.begin(), warnings.end(), warning) == warnings.end())
      warnings.push_back(warning);
  }
  if (faults.empty()) last_good = part;
  if (!last_good) return faults.front();
  part = *last_good;
  return "";
}

// A kubelet that is being restarted has not changed its flags.
void remember_processes(const NodeProcesses& running, NodeProcesses& remembered) {
  if (includes_kubelet(running)) remembered.clear();
  for (const auto& [program, command] : running) remembered[program] = command;
}

// The file that cannot be read may name other folders than the rest do.
void doubt_folders(RuntimeSettings& runtime) {
  runtime.images.guessed = true;
  runtime.cni_conf_dir.guessed = true;
  for (auto& folder : runtime.cni_bin_dirs) folder.guessed = true;
}

std::vector<probes::HostPath> named_cni_folders(const RuntimeSettings& runtime) {
  std::vector<probes::HostPath> folders = runtime.cni_bin_dirs;
  folders.push_back(runtime.cni_conf_dir);
  std::erase_if(folders, [](const probes::HostPath& folder) { return folder.guessed; });
  return folders;
}

// A runtime reads its config when it starts, and not when the file is saved.
void follow_cni_move(const RuntimeSettings& saved, HostMemory& memory, probes::HostLayout& host) {
  const RuntimeSettings started = memory.runtime_as_started.value_or(saved);
  const bool moved = named_cni_folders(saved) != named_cni_folders(started);
  host.runtime_awaits_restart = moved && !saved.process.empty() && saved.process == started.process;
  if (!host.runtime_awaits_restart) {
    memory.runtime_as_started = saved;
    if (moved) memory.cni_moved_at = wall_now();
  }
  host.cni_moved_at = memory.cni_moved_at;
}

// Exactly "/" for any spelling of this host's root.
std::string plain_host_root(const Given& given) {
  const auto resolved = real_path(given.value);
  if (!given || (resolved && *resolved == "/")) return "/";
  return given.value.substr(0, given.value.find_last_not_of('/') + 1);
}

std::string host_name_under(const std::string& root) {
  if (root != "/") {
    for (const auto* path : {"/proc/sys/kernel/hostname", "/etc/hostname"}) {
      const auto text = read_file(join_path(root, path), kibibytes(4));
      if (text && !trim(*text).empty()) return std::string(split_words(*text).front());
    }
  }
  utsname system{};
  uname(&system);
  return system.nodename;
}

std::vector<std::string> kubeconfigs_to_try(const HostFiles& files,
                                            const Installation& installation) {
  const Distribution& distribution = installation.distribution;
  if (distribution.running || files.exists(distribution.kubeconfig)) {
    return {files.locate(distribution.kubeconfig)};
  }
  std::vector<std::string> paths;
  paths.reserve(installation.all_kubeconfigs.size());
  for (const auto& path : installation.all_kubeconfigs) paths.push_back(files.locate(path));
  return paths;
}

void lay_out_host(const HostFiles& files, const Choices& choices, const Distribution& distribution,
                  const KubeletSettings& kubelet, const RuntimeSettings& runtime,
                  probes::HostLayout& host) {
  const auto choose = [&](const Given& given, const probes::HostPath& discovered) {
    return given ? probes::HostPath{given.value, false}
                 : probes::HostPath{files.locate(discovered.path), discovered.guessed};
  };
  const std::string named_dir = distribution.kubelet.value("--root-dir");
  const std::string kubelet_dir = named_dir.empty() ? distribution.kubelet_dir : named_dir;
  host.kubelet_dir = files.locate(kubelet_dir);
  host.nodefs = choose(choices.nodefs_path, {kubelet_dir, named_dir.empty()});
  host.imagefs = choose(choices.imagefs_path, runtime.images);
  host.runtime_dir = files.locate(runtime.root.path);
  host.pod_logs_dir =
      files.locate(kubelet.pod_logs_dir.empty() ? "/var/log/pods" : kubelet.pod_logs_dir);
  host.cgroup_root = kubelet.cgroup_root == "/" ? "" : kubelet.cgroup_root;
  host.runtime = runtime.runtime;
  host.cni_default_network = runtime.cni_default_network;
  host.cni_conf_dir = choose(choices.cni_conf_dir, runtime.cni_conf_dir);
  for (const Given& given : choices.cni_bin_dirs.items) {
    host.cni_bin_dirs.push_back(choose(given, {}));
  }
  if (!host.cni_bin_dirs.empty()) return;
  for (const auto& folder : runtime.cni_bin_dirs) host.cni_bin_dirs.push_back(choose({}, folder));
}

// No error, since the CNI may be installed later. But a slip here takes the node off the network.
std::vector<std::string> note_missing_cni_folders(const HostFiles& files, const Choices& choices) {
  std::vector<Given> folders = choices.cni_bin_dirs.items;
  folders.push_back(choices.cni_conf_dir);
  std::vector<std::string> notes;
  for (const Given& folder : folders) {
    if (!folder || !files.answers(folder.value) || is_folder(folder.value)) continue;
    notes.push_back("the CNI folder " + in_quotes(folder.value) +
                    " is not there, which can raise NetworkUnavailable");
  }
  return notes;
}

}  // namespace

ThresholdLayer discover(const Choices& choices, Settings& settings) {
  settings.host.root = plain_host_root(choices.host_root);
  HostFiles files(settings.host.root);
  HostMemory memory = settings.host_memory ? *settings.host_memory : HostMemory();
  const NodeProcesses running = find_node_processes(files);
  remember_processes(running, memory.processes);

  const Distribution earlier = memory.installation.value_or(Installation()).distribution;
  Installation installation = find_installation(files, memory.processes);
  const Distribution& distribution = installation.distribution;
  if (distribution.name != earlier.name) memory = {.processes = memory.processes};
  const std::string installation_doubt =
      keep_last_good(installation, memory.installation, files, settings.warnings);
  if (!distribution.kubelet.words.empty()) files.note_source(distribution.kubelet.source);

  KubeletSettings kubelet = read_kubelet_settings(files, distribution, choices);
  // A kubelet goes on with a config that was taken away, and cannot start without it.
  if (memory.kubelet && !memory.kubelet->config_file.empty() && kubelet.config_file.empty() &&
      distribution.kubelet.words == earlier.kubelet.words) {
    files.note_fault(printable(memory.kubelet->config_file) + ": it has gone");
  }
  const std::string kubelet_doubt =
      keep_last_good(kubelet, memory.kubelet, files, settings.warnings);
  // k0s, for one, writes it anew at each boot.
  const bool config_awaited = kubelet.config_file.empty() && !includes_kubelet(running);
  settings.pressure.kubelet_unknown =
      config_awaited || !kubelet_doubt.empty() || !installation_doubt.empty();
  // A node whose kubelet has lost its filesystem is not healthy, and has no other guard.
  if (!installation_doubt.empty() && !choices.kubelet_config && !files.met_dead_mount()) {
    doubt_thresholds(kubelet.thresholds, installation_doubt);
  }

  RuntimeSettings runtime = read_runtime_settings(
      files, distribution, memory.processes,
      kubelet.runtime_endpoint.empty() ? distribution.runtime_endpoint : kubelet.runtime_endpoint);
  std::string runtime_doubt = keep_last_good(runtime, memory.runtime, files, settings.warnings);
  if (runtime_doubt.empty()) runtime_doubt = installation_doubt;
  if (runtime_doubt.empty()) {
    follow_cni_move(runtime, memory, settings.host);
  } else {
    doubt_folders(runtime);
  }
  lay_out_host(files, choices, distribution, kubelet, runtime, settings.host);
  settings.host.runtime_unknown_why = runtime_doubt;

  if (!distribution.certificate_names_node) settings.kubelet_node_name = distribution.node_name;
  settings.fallback_node_name = distribution.node_name.empty()
                                    ? lower_case(host_name_under(settings.host.root))
                                    : distribution.node_name;
  settings.kubeconfig_candidates = kubeconfigs_to_try(files, installation);
  settings.distribution = installation.found ? distribution.name : "none";
  if (installation.found || choices.kubelet_config) {
    settings.kubelet_guards = kubelet.guards;
  }
  settings.kubelet_lets_pods_swap = kubelet.lets_pods_swap;
  settings.discovered_files = files.sources();
  const auto missing = note_missing_cni_folders(files, choices);
  std::ranges::copy(files.notes(), std::back_inserter(settings.notes));
  if (settings.host.cni_probe)
    settings.notes.insert(settings.notes.end(), missing.begin(), missing.end());
  settings.footprint = {files.looked_at(), process_folders(running), includes_kubelet(running),
                        runtime.process.empty() ? "" : parent_folder(runtime.process)};
  if (choices.kubeconfig) settings.footprint.paths.insert(choices.kubeconfig.value);
  settings.host_memory = std::make_shared<const HostMemory>(std::move(memory));
  return kubelet.thresholds;
}

std::set<std::string> find_process_folders(const std::string& host_root) {
  return process_folders(find_node_processes(HostFiles(host_root)));
}

}  // namespace barostat::config
