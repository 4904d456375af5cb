# shellcheck shell=bash
# A disruption budget keeps a leak from being evicted, but not from being killed.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

start_bystanders
watch_node
kubectl create poddisruptionbudget leak --selector app=leak --min-available 1
start_memory_log
start_pod leak '{requests: {memory: 50Mi}}' memory 4000 20 5
await 180 kills_reach 1
step "$(lowest_mib) MiB were left at the worst"
await 30 prints 'could not evict pod default/leak.*budget' journal
await 5 replay_agrees

expect_equal "$(pod leak .metadata.deletionTimestamp)" null
expect_only_victim leak
expect_always_ready
