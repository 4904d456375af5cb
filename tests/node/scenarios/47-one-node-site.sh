# shellcheck shell=bash
# On a site of one node, a Deployment that leaks slowly has the time to flush, and is soon back,
# although barostat's own taint keeps its next pod waiting. Four times running.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

readonly RATE=4 FLUSH_SECONDS=5 MOST_SECONDS_DOWN=15 TAINT=node.kubernetes.io/memory-pressure
# Left to itself the leak would need about 85 s to reach the threshold. It is hurried, but never so
# that pressure returns within a minute, for which the taint is held longer.
readonly FIRST_LEAK_SECONDS=15 LATER_LEAK_SECONDS=65

times_tainted() {
  jq -s --arg key $TAINT 'map(any(.taints[]; . == $key)) |
    [range(1; length) as $at | select(.[$at] and (.[$at - 1] | not))] | length' "$NODE_LOG"
}

begin_troubles
create_deployment app 1 '{}'
await 60 has_pods app 1
new=$(pods_of app)
await_pods "$new"
expect_equal "$(pod "$new" "any(.spec.tolerations[]; .key == \"$TAINT\" or .key == null)")" false

leak_seconds=$FIRST_LEAK_SECONDS
for run in 1 2 3 4; do
  old=$new
  start_memory_log
  tell "$old" "flush $FLUSH_SECONDS" "leave $((THRESHOLD_MIB + RATE * leak_seconds)) 100" "take 4000 $RATE"
  await 180 has_replaced app "$old"
  new=$(pods_of app)
  await_pods "$new"
  await 60 pod_gone "$old"

  expect said "$old" flushed
  started=$(said_at "$new" started)
  down=$(difference "$started" "$(said_at "$old" sigterm)")
  step "run $run: the new pod started $down s after SIGTERM," \
    "and $(difference "$started" "$(said_at "$old" flushed)") s after the old one's exit"
  end_run "run $run"
  expect at_most "$down" $MOST_SECONDS_DOWN
  expect test "$(times_tainted)" -ge $run
  expect_equal "$(evictions 'method="evict"') $(evictions 'method="kill"')" "$run 0"
  leak_seconds=$LATER_LEAK_SECONDS
done

expect_victims '( ?app-[a-z0-9-]+){4}'
expect_unharmed db idle
