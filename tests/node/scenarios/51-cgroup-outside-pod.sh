# shellcheck shell=bash
# A privileged pod puts a child into /docker/ID, as Docker in a pod does. The child leaks, and that
# pod alone is ended. It ignores SIGTERM, so that takes a kill.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

trees=$(guest 'cd /sys/fs/cgroup; if test -d memory; then echo memory pids; else echo .; fi')
set_kubelet_thresholds_aside
configure 'eviction-hard = memory.available<100Mi' 'threshold-trial-period = 0s'
start_bystanders
for tree in $trees; do
  defer guest "rmdir /sys/fs/cgroup/$tree/docker/build /sys/fs/cgroup/$tree/docker"
  guest "mkdir -p /sys/fs/cgroup/$tree/docker/build"
done
[[ $trees != . ]] || guest 'echo +memory +pids >/sys/fs/cgroup/docker/cgroup.subtree_control'
start_privileged_pod runner "(for tree in $trees; do echo 0 >/host/cgroup/\$tree/docker/build/cgroup.procs; done;
  exec hog memory 4000 100 2) & exec busybox sleep 600"
await 240 pod_gone runner
expect_only_victim runner
expect_match "$(journal)" 'killed pod default/runner \(only its container build\)'
