#include "agent/config/discovery/layouts.h"

#include "agent/base/files.h"
#include "agent/config/discovery/systemd_unit.h"

namespace barostat::config {
namespace {

CommandLine kubeadm_kubelet_flags(HostFiles& files) {
  CommandLine command = read_unit(files, "kubelet").command;
  if (command.words.size() > 1) return command;
  const std::string flags_file = "/var/lib/kubelet/kubeadm-flags.env";
  Variables variables;
  for (const auto* path : {flags_file.c_str(), "/etc/default/kubelet", "/etc/sysconfig/kubelet"}) {
    read_environment_file(files, path, variables);
  }
  return {split_unit_variable(variables["KUBELET_KUBEADM_ARGS"] + " " +
                              variables["KUBELET_EXTRA_ARGS"]),
          files.locate(flags_file)};
}

}  // namespace

void adopt_running_kubelet(Distribution& distribution, const NodeProcesses& processes) {
  if (!processes.contains("kubelet")) return;
  const CommandLine& kubelet = processes.at("kubelet");
  if (kubelet.value("--kubeconfig") == distribution.kubeconfig ||
      kubelet.mentions("/" + distribution.name + "/")) {
    distribution.kubelet = kubelet;
    distribution.running = true;
  }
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
          .kubelet_config_dir = running ? "" : "/etc/kubernetes/kubelet.conf.d"};
}

Distribution k0s_layout(HostFiles& files, const NodeProcesses& processes) {
  const bool running = processes.contains("k0s");
  const CommandLine launcher =
      running ? processes.at("k0s") : read_node_unit(files, "k0s", "").command;
  const std::string data = launcher.value("--data-dir", "/var/lib/k0s");
  Distribution k0s{
      .name = "k0s",
      .running = running,
      .markers = {data},
      .kubelet = {split_unit_variable(launcher.value("--kubelet-extra-args")), launcher.source},
      .kubeconfig = join_path(data, "kubelet.conf"),
      .kubelet_config = files.first_existing(
          {"/run/k0s/kubelet/config.yaml", join_path(data, "kubelet-config.yaml")}),
      .kubelet_dir = launcher.value("--kubelet-root-dir", join_path(data, "kubelet")),
      .runtime_endpoint = launcher.value("--cri-socket"),
      .bundled_runtime = RuntimeLayout{.socket = "/run/k0s/containerd.sock",
                                       .flags = {{"--root", join_path(data, "containerd")}},
                                       .config = "/etc/k0s/containerd.toml"}};
  adopt_running_kubelet(k0s, processes);
  return k0s;
}

}  // namespace barostat::config
