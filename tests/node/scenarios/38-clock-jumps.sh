# shellcheck shell=bash
# A jump of the clock neither cuts a grace period short nor draws it out.
readonly DAY=86400 TAINT=node.kubernetes.io/memory-pressure
set_clock() { guest "date -s @$(($(date +%s) + $1)) >/dev/null"; } # SECONDS_AHEAD
is_evicted() { pod_gone big || [[ $(pod big .metadata.deletionTimestamp) != null ]]; }

start_pod big '{}' memory 200 200
await 180 pod_running big
await 60 prints '^done' kubectl logs big

# Both jumps stay within the life of the lab's certificates.
defer set_clock 0
set_clock $((5 * DAY))
threshold="memory.available<$(($(available_mib) + 80))Mi"
began=$SECONDS
configure "eviction-soft = $threshold" 'eviction-soft-grace-period = memory.available=60s' \
  'eviction-pressure-transition-period = 1s' 'threshold-trial-period = 0s'
pid=$(unit_property MainPID)
await 30 has_taint $TAINT
watch_node

step "forward"
set_clock $((20 * DAY))
holds 20 not is_evicted
step "back"
set_clock 0
holds 15 not is_evicted
expect_always '.conditions.BarostatMemoryPressure.status == "True"'
# After a forward jump barostat's heartbeat looks stale, so the hold lapses if the kubelet writes
# first. It must be renewed at once, not at the next heartbeat.
gap_seconds=$(jq -s '[range(1; length) as $at | select(.[$at - 1].taints == []) |
  .[$at].seen - .[$at - 1].seen] | add // 0 | ceil' "$NODE_LOG")
step "untainted for at most $gap_seconds s"
expect test "$gap_seconds" -le 3
expect has_taint $TAINT

await 60 is_evicted
step "evicted after $((SECONDS - began)) s"
expect test $((SECONDS - began)) -ge 60
expect_equal "$(unit_property MainPID)" "$pid"
await 90 untainted

step "a start in 1970, when no certificate is valid yet"
guest "date -s @$((30 * DAY)) >/dev/null"
configure 'eviction-hard = nodefs.available<99%'
holds 10 untainted
expect_match "$(journal)" 'certificate'
set_clock 0
await 90 has_taint node.kubernetes.io/disk-pressure
