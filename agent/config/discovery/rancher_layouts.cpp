#include <algorithm>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/config/discovery/layouts.h"
#include "agent/config/discovery/systemd_unit.h"

namespace barostat::config {
namespace {

// These programs take a flag with one dash or two, and have short names for some.
std::string long_rancher_flag(const std::string& word) {
  if (!word.starts_with('-')) return word;
  const std::size_t end = std::min(word.find('='), word.size());
  const std::size_t start = std::min(word.find_first_not_of('-'), end);
  const std::string name = word.substr(start, end - start);
  return "--" + (name == "d" ? "data-dir" : name == "c" ? "config" : name) + word.substr(end);
}

// config.yaml and its drop-ins, in which KEY replaces and KEY+ appends.
std::vector<std::string> rancher_config_flags(HostFiles& files, const std::string& config_file) {
  std::vector<std::string> paths = files.matching(config_file + ".d/*");
  std::erase_if(paths, [](const std::string& path) {
    return !lower_case(path).ends_with(".yaml") && !lower_case(path).ends_with(".yml");
  });
  paths.insert(paths.begin(), config_file);
  std::map<std::string, std::vector<std::string>> settings;
  for (const auto& path : paths) {
    const Json document = files.read_yaml(path);
    for (const auto& [key, value] : document.members()) {
      const bool appends = key.ends_with('+');
      auto& values =
          settings[long_rancher_flag("-" + key.substr(0, key.size() - (appends ? 1 : 0)))];
      if (!appends) values.clear();
      for (auto& text : texts_of(value)) values.push_back(std::move(text));
    }
  }
  std::vector<std::string> flags;
  for (const auto& [flag, values] : settings) {
    for (const auto& value : values) flags.push_back(join({flag, value}, "="));
  }
  return flags;
}

struct RancherSettings {
  // The environment, the config and the command line, in that order: of a single value the last
  // counts, and a list has them all.
  CommandLine flags;
  std::string config_file;
};

RancherSettings read_rancher_settings(HostFiles& files, const NodeProcesses& processes,
                                      const std::string& program, const std::string& env_prefix) {
  const CommandLine process = processes.contains(program) ? processes.at(program) : CommandLine();
  Unit unit = read_node_unit(files, program, node_role(process));
  // The program blanks its own flags once it has started, to hide the join token.
  const bool has_flags = std::any_of(process.words.begin(), process.words.end(),
                                     [](const auto& word) { return word.starts_with('-'); });
  CommandLine launcher = has_flags ? process : unit.command;
  for (auto& word : launcher.words) word = long_rancher_flag(word);

  // The one variable that beats its flag.
  std::string config_file = unit.environment[env_prefix + "CONFIG_FILE"];
  if (config_file.empty()) {
    config_file = launcher.value("--config", "/etc/rancher/" + program + "/config.yaml");
  }
  std::vector<std::string> words = rancher_config_flags(files, config_file);
  words.insert(words.begin(), {"--data-dir=" + unit.environment[env_prefix + "DATA_DIR"],
                               "--node-name=" + unit.environment[env_prefix + "NODE_NAME"]});
  words.insert(words.end(), launcher.words.begin(), launcher.words.end());
  return {{words, launcher.mentions("--kubelet-arg") ? launcher.source : files.locate(config_file)},
          config_file};
}

bool is_switched_on(const CommandLine& flags, const std::string& flag) {
  std::string value;
  for (const auto& word : flags.words) {
    if (word == flag) value = "true";
    if (word.starts_with(flag + "=")) value = lower_case(word.substr(flag.size() + 1));
  }
  return value == "true" || value == "1" || value == "yes" || value == "on";
}

// Every kubelet-arg is passed on. NAME-=VALUE goes in front, and NAME+=VALUE behind like any other.
CommandLine rancher_kubelet_flags(const HostFiles& files, const CommandLine& flags,
                                  const std::string& drop_ins) {
  CommandLine kubelet{.source = flags.source};
  for (const auto& argument : flags.values("--kubelet-arg")) {
    std::string word = argument.starts_with("--") ? argument : "--" + argument;
    const std::size_t equals = std::min(word.find('='), word.size());
    const char mark = word[equals - 1];
    if (mark == '+' || mark == '-') word.erase(equals - 1, 1);
    // At its start the program copies these among the drop-ins, and the kubelet reads only that.
    if ((word.starts_with("--config=") && files.exists(drop_ins + "/10-cli-config.conf")) ||
        (word.starts_with("--config-dir=") && files.exists(drop_ins + "/20-cli-config-dir"))) {
      continue;
    }
    kubelet.words.insert(mark == '-' ? kubelet.words.begin() : kubelet.words.end(), word);
  }
  return kubelet;
}

std::string rancher_node_name(HostFiles& files, const CommandLine& flags) {
  std::string name = flags.value("--node-name");
  if (name.empty() || !is_switched_on(flags, "--with-node-id")) return name;
  const auto id = files.read_text("/etc/rancher/node/id");
  return id ? name + "-" + *id : "";
}

Distribution rancher_layout(HostFiles& files, const NodeProcesses& processes,
                            const std::string& program, const std::string& env_prefix) {
  const RancherSettings settings = read_rancher_settings(files, processes, program, env_prefix);
  const CommandLine& flags = settings.flags;
  const std::string data = flags.value("--data-dir", "/var/lib/rancher/" + program);
  const std::string drop_ins = join_path(data, "agent/etc/kubelet.conf.d");
  // With Docker, the endpoint names Docker's own socket, behind a built-in cri-dockerd.
  const bool docker = is_switched_on(flags, "--docker");
  return {.name = program,
          .running = processes.contains(program),
          .markers = {join_path(data, "agent"), settings.config_file},
          .kubelet = rancher_kubelet_flags(files, flags, drop_ins),
          .kubeconfig = join_path(data, "agent/kubelet.kubeconfig"),
          .node_name = rancher_node_name(files, flags),
          .generated_config_dir = drop_ins,
          .built_in_eviction_hard = "nodefs.available<5%,imagefs.available<5%",
          .runtime_endpoint = docker ? "" : flags.value("--container-runtime-endpoint"),
          .bundled_runtime = RuntimeLayout{
              .socket = docker ? "/run/k3s/cri-dockerd/cri-dockerd.sock"
                               : "/run/k3s/containerd/containerd.sock",
              .config = join_path(data, "agent/etc/containerd/config.toml"),
              .root = join_path(data, "agent/containerd"),
              .cni_conf_dirs = {join_path(data, "agent/etc/cni/net.d")},
              .cni_bin_dirs = {join_path(data, "data/cni"), join_path(data, "data/current/bin")}}};
}

}  // namespace

Distribution k3s_layout(HostFiles& files, const NodeProcesses& processes) {
  return rancher_layout(files, processes, "k3s", "K3S_");
}

Distribution rke2_layout(HostFiles& files, const NodeProcesses& processes) {
  Distribution rke2 = rancher_layout(files, processes, "rke2", "RKE2_");
  // It has no built-in flannel.
  if (rke2.bundled_runtime) {
    rke2.bundled_runtime->cni_conf_dirs.clear();
    rke2.bundled_runtime->cni_bin_dirs.clear();
  }
  adopt_running_kubelet(rke2, processes);
  return rke2;
}

}  // namespace barostat::config
