# shellcheck shell=bash
# containerd has the cgroupfs driver and the kubelet that of systemd, so no container is in its pod's
# cgroup. Pods are measured all the same, and a leak is ended alone.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

set_systemd_cgroup() {
  guest "sed -i 's/SystemdCgroup = [a-z]*/SystemdCgroup = $1/' /etc/containerd/config.toml &&
    systemctl restart containerd"
}

defer set_systemd_cgroup true
defer delete_workloads
set_systemd_cgroup false
set_kubelet_thresholds_aside
configure 'eviction-hard = memory.available<100Mi' 'threshold-trial-period = 0s'
start_bystanders
expect prints 'system.slice/.*:cri-containerd:' guest 'find /sys/fs/cgroup -type d'
expect_match "$(used_mib db)" '^20[0-9]$'
start_leak 50
await 240 pod_gone leak
expect_only_victim leak
