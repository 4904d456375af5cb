# shellcheck shell=bash
# A pod that takes, as fast as it can, all but a little of what is above the threshold stays.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

start_bystanders
watch_node
start_memory_log
start_pod burst '{requests: {memory: 50Mi}}' memory $(($(available_mib) - 150)) 5000 2
await 120 prints '^done' pod_log burst
holds 20 pod_running burst
step "$(lowest_mib) MiB were left at the worst"
expect test "$(lowest_mib)" -lt 200
expect_only_victim ''
expect_always_ready
