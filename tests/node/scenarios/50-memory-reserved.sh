# shellcheck shell=bash
# With memory reserved, pods meet their own cgroup's limit while the node has room. A leak of 5 and
# one of 50 MiB/s are each tainted for and ended alone. Page cache at that limit raises nothing.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

reserve memory.available 'memory: 450Mi'
start_bystanders
guest barostat check

step "page cache up to the pods' limit"
watch_node
start_pod cache '{}' churn /scratch/file 600
await 300 prints '^pass' pod_log cache
limit_hits() {
  guest 'cd /sys/fs/cgroup; cat memory/kubepods.slice/memory.failcnt 2>/dev/null ||
    sed -n "s/^max //p" kubepods.slice/memory.events'
}
expect prints '^[1-9]' limit_hits
holds 30 pod_running cache
expect_always '.taints == []'
expect_only_victim ''
stop_watching_node
kubectl delete pod cache

for rate in 5 50; do
  await 120 untainted
  watch_node
  start_memory_log
  start_leak $rate
  await 240 pod_gone leak
  step "at $rate MiB/s: the whole node had $(lowest_mib) MiB left at the worst"
  expect test "$(lowest_mib)" -gt 150
  expect grep -q node.kubernetes.io/memory-pressure "$NODE_LOG"
  expect_equal "$(guest barostat incidents -o json | jq -r '.incidents[-1] | "\(.boundBy) \(.cause)"')" 'pods default/leak'
  await 5 replay_agrees
  expect_always_ready
  stop_watching_node
done
expect_only_victim leak
expect_match "$(journal)" "MemoryPressure is True: memory.available is .* within the pods' limit of"
