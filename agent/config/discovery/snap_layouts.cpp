#include "agent/config/discovery/layouts.h"
#include "agent/config/discovery/snap_revision.h"

namespace barostat::config {
namespace {

// Both snaps keep each service's arguments in a file that a shell reads.
CommandLine read_snap_arguments(HostFiles& files, const std::string& snap,
                                const std::string& path) {
  const Variables variables{{"SNAP", "/snap/" + snap + "/current"},
                            {"SNAP_DATA", "/var/snap/" + snap + "/current"},
                            {"SNAP_COMMON", "/var/snap/" + snap + "/common"}};
  auto words = split_shell_words(expand_variables(files.read_text(path).value_or(""), variables));
  for (auto& word : words) word = with_current_snap_revision(word);
  return {words, files.locate(path)};
}

}  // namespace

Distribution microk8s_layout(HostFiles& files, const NodeProcesses& processes) {
  const std::string data = "/var/snap/microk8s/current";
  const std::string common = "/var/snap/microk8s/common";
  const CommandLine containerd = read_snap_arguments(files, "microk8s", data + "/args/containerd");
  return {.name = "microk8s",
          .running = processes.contains("kubelite"),
          .markers = {data},
          .kubelet = read_snap_arguments(files, "microk8s", data + "/args/kubelet"),
          .kubeconfig = data + "/credentials/kubelet.config",
          .kubelet_dir = common + "/var/lib/kubelet",
          .certificate_names_node = false,
          .bundled_runtime = RuntimeLayout{
              .socket = containerd.value("--address", common + "/run/containerd.sock"),
              .flags = containerd,
              .config = data + "/args/containerd.toml",
              .root = common + "/var/lib/containerd",
              .cni_conf_dirs = {data + "/args/cni-network"},
              .cni_bin_dirs = {data + "/opt/cni/bin"}}};
}

// It uses kubeadm's paths, so only its program and its arguments tell it apart.
Distribution k8s_snap_layout(HostFiles& files, const NodeProcesses& processes) {
  const std::string args = "/var/snap/k8s/common/args";
  const bool running = processes.contains("kubelet") && processes.at("kubelet").words.front().find(
                                                            "/snap/k8s/") != std::string::npos;
  const CommandLine containerd = read_snap_arguments(files, "k8s", args + "/containerd");
  return {.name = "k8s-snap",
          .running = running,
          .markers = {args + "/kubelet"},
          .kubelet = running ? processes.at("kubelet")
                             : read_snap_arguments(files, "k8s", args + "/kubelet"),
          .kubeconfig = "/etc/kubernetes/kubelet.conf",
          .bundled_runtime = RuntimeLayout{
              .socket = containerd.value("--address", "/run/containerd/containerd.sock"),
              .flags = containerd,
              .config = "/etc/containerd/config.toml",
              .root = "/var/lib/containerd"}};
}

}  // namespace barostat::config
