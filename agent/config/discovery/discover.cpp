#include "agent/config/discovery/discover.h"

#include <unistd.h>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::config {

ThresholdLayer discover(const Choices& choices, Settings& settings) {
  auto& host = settings.host;
  if (choices.host_root) host.root = choices.host_root.value;
  const auto path = [&](const Given& given, std::string_view usual) {
    return probes::HostPath{given ? given.value : join_path(host.root, usual), !given};
  };
  host.kubelet_dir = join_path(host.root, "/var/lib/kubelet");
  host.pod_logs_dir = join_path(host.root, "/var/log/pods");
  host.nodefs = path(choices.nodefs_path, "/var/lib/kubelet");
  host.imagefs = path(choices.imagefs_path, "/var/lib/containerd");
  host.cni_conf_dir = path(choices.cni_conf_dir, "/etc/cni/net.d");
  for (const auto& given : choices.cni_bin_dirs.items) host.cni_bin_dirs.push_back(path(given, ""));
  if (host.cni_bin_dirs.empty()) host.cni_bin_dirs = {path({}, "/opt/cni/bin")};
  settings.kubeconfig_candidates = {join_path(host.root, "/etc/kubernetes/kubelet.conf")};
  settings.distribution = "kubeadm";
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  settings.fallback_node_name = lower_case(name);
  return {.origin = Origin::Kubelet};
}

}  // namespace barostat::config
