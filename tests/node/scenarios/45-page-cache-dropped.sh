# shellcheck shell=bash
# With the page cache dropped over and over during a leak, the node is saved all the same.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

start_bystanders
pid=$(unit_property MainPID)
major_faults() { guest "awk '{print \$12}' /proc/$pid/stat"; }
before=$(major_faults)
defer stop_host_hog drop-caches
start_pod leak '{requests: {memory: 50Mi}}' memory 4000 100 10
await 120 pod_running leak
guest "systemd-run -q --collect --unit drop-caches \
  sh -c 'while sleep 0.5; do echo 3 >/proc/sys/vm/drop_caches; done'"
await 120 kills_reach 1
stop_host_hog drop-caches
step "barostat waited for the disk $(($(major_faults) - before)) times"

await 180 pod_gone leak
expect_only_victim leak
