# shellcheck shell=bash
# With no API server a leak is killed each time it comes back, across a restart of barostat too.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

start_bystanders
start_memory_log
start_pod leak '{requests: {memory: 50Mi}}' memory 4000 50 10
await 120 pod_running leak
stop_api
await 90 kills_reach 1
step "killed once; the kubelet restarts it"
await 120 kills_reach 2

step "restarting barostat"
guest systemctl restart barostat
expect_equal "$(evictions)" 0
await 180 kills_reach 1
step "$(lowest_mib) MiB were left at the worst"

start_api
await 120 pod_gone leak
expect_only_victim leak
