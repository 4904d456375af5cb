#include "agent/config/discovery/distribution.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::config {
namespace {

CommandLine running_command(const NodeProcesses& processes, const std::string& program) {
  const auto found = processes.find(program);
  return found == processes.end() ? CommandLine() : found->second;
}

CommandLine first_unit_command(HostFiles& files, const std::vector<std::string>& units) {
  for (const auto& unit : units) {
    CommandLine command = read_unit_command(files, unit + ".service");
    if (!command.words.empty()) return command;
  }
  return {};
}

CommandLine kubeadm_kubelet_flags(HostFiles& files) {
  CommandLine command = read_unit_command(files, "kubelet.service");
  if (command.words.size() > 1) return command;
  const std::string flags_file = "/var/lib/kubelet/kubeadm-flags.env";
  Variables variables;
  for (const auto* path : {flags_file.c_str(), "/etc/default/kubelet", "/etc/sysconfig/kubelet"}) {
    read_environment_file(files, path, variables);
  }
  return {
      split_shell_words(expand_variables("$KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS", variables)),
      files.locate(flags_file)};
}

Distribution kubeadm_layout(HostFiles& files, const NodeProcesses& processes) {
  const bool running = processes.contains("kubelet");
  return {.name = "kubeadm",
          .running = running,
          .markers = {"/var/lib/kubelet/config.yaml", "/var/lib/kubelet/kubeadm-flags.env"},
          .kubelet = running ? processes.at("kubelet") : kubeadm_kubelet_flags(files),
          .kubeconfig = "/etc/kubernetes/kubelet.conf",
          .kubelet_config = "/var/lib/kubelet/config.yaml",
          // A running kubelet reads drop-ins only if its flags say so.
          .kubelet_config_dir = running ? "" : "/etc/kubernetes/kubelet.conf.d",
          .containerd = processes.contains("containerd")
                            ? processes.at("containerd")
                            : read_unit_command(files, "containerd.service")};
}

// config.yaml and its drop-ins, where "KEY+" appends; then the flags, which replace.
std::map<std::string, std::vector<std::string>> rancher_settings(HostFiles& files,
                                                                 const std::string& config_file,
                                                                 const CommandLine& launcher) {
  std::vector<std::string> paths = files.matching(config_file + ".d/*.y*ml");
  paths.insert(paths.begin(), config_file);
  std::map<std::string, std::vector<std::string>> settings;
  for (const auto& path : paths) {
    const Json document = files.read_yaml(path);
    for (const auto& [key, value] : document.members()) {
      const bool appends = key.ends_with('+');
      auto& values = settings[key.substr(0, key.size() - (appends ? 1 : 0))];
      if (!appends) values.clear();
      for (auto& text : texts_of(value)) values.push_back(std::move(text));
    }
  }
  for (const std::string key :
       {"data-dir", "node-name", "kubelet-arg", "container-runtime-endpoint"}) {
    if (auto values = launcher.values("--" + key); !values.empty()) settings[key] = values;
  }
  if (auto values = launcher.values("-d"); !values.empty()) settings["data-dir"] = values;
  return settings;
}

Distribution rancher_layout(HostFiles& files, const NodeProcesses& processes,
                            const std::string& name) {
  // k3s blanks its own arguments, to hide the join token; its unit still has them.
  CommandLine launcher = running_command(processes, name);
  if (!launcher.mentions("--")) {
    launcher = first_unit_command(files, {name, name + "-server", name + "-agent"});
  }
  const std::string config_file =
      launcher.value("--config", launcher.value("-c", "/etc/rancher/" + name + "/config.yaml"));
  auto settings = rancher_settings(files, config_file, launcher);
  const auto last = [&](const std::string& key, const std::string& otherwise = "") {
    return settings[key].empty() ? otherwise : settings[key].back();
  };
  const std::string data = last("data-dir", "/var/lib/rancher/" + name);

  std::map<std::string, std::string> flags;  // of two with one name, the last counts
  for (const auto& argument : settings["kubelet-arg"]) {
    const std::string flag = argument.starts_with("--") ? argument : "--" + argument;
    flags[flag.substr(0, flag.find('='))] = flag;
  }
  CommandLine kubelet{.source = launcher.mentions("--kubelet-arg") ? launcher.source
                                                                   : files.locate(config_file)};
  for (const auto& entry : flags) kubelet.words.push_back(entry.second);

  return {.name = name,
          .running = processes.contains(name),
          .markers = {join_path(data, "agent"), config_file},
          .kubelet = kubelet,
          .kubeconfig = join_path(data, "agent/kubelet.kubeconfig"),
          .node_name = last("node-name"),
          .generated_config_dir = join_path(data, "agent/etc/kubelet.conf.d"),
          .built_in_eviction_hard = "nodefs.available<5%,imagefs.available<5%",
          .runtime_endpoint = last("container-runtime-endpoint", "containerd"),
          .containerd_config = join_path(data, "agent/etc/containerd/config.toml"),
          .containerd_root = join_path(data, "agent/containerd"),
          .cni_conf_dirs = {join_path(data, "agent/etc/cni/net.d")},
          .cni_bin_dirs = {join_path(data, "data/cni"), join_path(data, "data/current/bin")}};
}

Distribution k3s_layout(HostFiles& files, const NodeProcesses& processes) {
  return rancher_layout(files, processes, "k3s");
}

// RKE2 and k0s start the kubelet as a process of its own, whose flags are the last word.
void adopt_running_kubelet(Distribution& distribution, const NodeProcesses& processes) {
  const CommandLine kubelet = running_command(processes, "kubelet");
  if (kubelet.value("--kubeconfig") == distribution.kubeconfig ||
      kubelet.mentions("/" + distribution.name + "/")) {
    distribution.kubelet = kubelet;
    distribution.running = true;
  }
}

Distribution rke2_layout(HostFiles& files, const NodeProcesses& processes) {
  Distribution rke2 = rancher_layout(files, processes, "rke2");
  rke2.cni_conf_dirs.clear();
  rke2.cni_bin_dirs.clear();
  adopt_running_kubelet(rke2, processes);
  return rke2;
}

Distribution k0s_layout(HostFiles& files, const NodeProcesses& processes) {
  const bool running = processes.contains("k0s");
  const CommandLine launcher =
      running ? processes.at("k0s") : first_unit_command(files, {"k0sworker", "k0scontroller"});
  const std::string data = launcher.value("--data-dir", "/var/lib/k0s");
  Distribution k0s{
      .name = "k0s",
      .running = running,
      .markers = {data},
      .kubelet = {split_shell_words(launcher.value("--kubelet-extra-args")), launcher.source},
      .kubeconfig = join_path(data, "kubelet.conf"),
      .kubelet_config = files.first_existing(
          {"/run/k0s/kubelet/config.yaml", join_path(data, "kubelet-config.yaml")}),
      .kubelet_dir = launcher.value("--kubelet-root-dir", join_path(data, "kubelet")),
      .runtime_endpoint = launcher.value("--cri-socket", "containerd"),
      .containerd_config = "/etc/k0s/containerd.toml",
      .containerd_root = join_path(data, "containerd")};
  adopt_running_kubelet(k0s, processes);
  return k0s;
}

Distribution microk8s_layout(HostFiles& files, const NodeProcesses& processes) {
  const std::string data = "/var/snap/microk8s/current";
  const std::string common = "/var/snap/microk8s/common";
  const auto arguments_in = [&](const std::string& path) {
    const Variables snap{
        {"SNAP", "/snap/microk8s/current"}, {"SNAP_DATA", data}, {"SNAP_COMMON", common}};
    return CommandLine{
        split_shell_words(expand_variables(files.read_text(path).value_or(""), snap)),
        files.locate(path)};
  };
  return {.name = "microk8s",
          .running = processes.contains("kubelite"),
          .markers = {data},
          .kubelet = arguments_in(data + "/args/kubelet"),
          .kubeconfig = data + "/credentials/kubelet.config",
          .kubelet_dir = common + "/var/lib/kubelet",
          .runtime_endpoint = "containerd",
          .containerd = arguments_in(data + "/args/containerd"),
          .containerd_config = data + "/args/containerd.toml",
          .containerd_root = common + "/var/lib/containerd",
          .cni_conf_dirs = {data + "/args/cni-network"},
          .cni_bin_dirs = {data + "/opt/cni/bin"}};
}

// A kubeconfig can name a program to run, so one at an unusual path must be root's or our own.
void adopt_named_kubeconfig(Distribution& distribution, HostFiles& files) {
  const std::string named = distribution.kubelet.value("--kubeconfig", distribution.kubeconfig);
  struct stat status {};
  if (named != distribution.kubeconfig && stat(files.follow(named).c_str(), &status) == 0 &&
      status.st_uid != 0 && status.st_uid != geteuid()) {
    files.note_ignored(printable(files.locate(named)) +
                       ": root does not own it: chown it, or name it with --kubeconfig");
    return;
  }
  distribution.kubeconfig = named;
}

// Greater is likelier; the default value is no evidence at all.
using Evidence = std::tuple<bool, bool, bool, std::int64_t, bool>;

Evidence evidence_for(const Distribution& distribution, const HostFiles& files) {
  struct stat status {};
  const bool joined = stat(files.follow(distribution.kubeconfig).c_str(), &status) == 0;
  // A running kubelet alone does not mean kubeadm: RKE2 and k0s run one too.
  return {distribution.running && distribution.name != "kubeadm", distribution.running, joined,
          joined ? status.st_mtime : 0, files.exists(files.first_existing(distribution.markers))};
}

}  // namespace

Installation find_installation(HostFiles& files, const NodeProcesses& processes) {
  const HostFiles untouched = files;
  Installation best;
  std::optional<Evidence> strongest;
  for (const auto layout : {kubeadm_layout, k3s_layout, rke2_layout, k0s_layout, microk8s_layout}) {
    // Only the winner's notes and sources are worth keeping.
    HostFiles trial = untouched;
    Distribution distribution = layout(trial, processes);
    adopt_named_kubeconfig(distribution, trial);
    best.all_kubeconfigs.push_back(distribution.kubeconfig);
    const Evidence evidence = evidence_for(distribution, trial);
    if (strongest && evidence <= *strongest) continue;
    strongest = evidence;
    best.distribution = std::move(distribution);
    files = std::move(trial);
  }
  best.found = strongest != Evidence();
  std::stable_partition(best.all_kubeconfigs.begin(), best.all_kubeconfigs.end(),
                        [&](const auto& path) { return path == best.distribution.kubeconfig; });
  return best;
}

}  // namespace barostat::config
