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
await 120 prints '^20[0-9]$' used_mib db
start_leak 50
await 240 pod_gone leak
show_decisions
# On such a node the kubelet restarts pods now and then, with or without barostat. So no restart is
# counted here.
expect_equal "$(victims)" leak
expect_equal "$(oom_kills)" "$oom_kills_before"
expect_equal "$(pods_of db) $(pods_of idle)" 'db idle'
