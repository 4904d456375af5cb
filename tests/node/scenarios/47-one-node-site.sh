# shellcheck shell=bash
# On a site of one node, a Deployment that leaks slowly has the time to flush, and is soon back,
# although barostat's own taint keeps its next pod waiting. Four times running. Most of that time is
# the emulated kubelet's, so each leak is judged against a plain delete of the same pod.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

readonly RATE=4 FLUSH_SECONDS=5 MOST_SECONDS_MORE=5 TAINT=node.kubernetes.io/memory-pressure
# The leak is hurried to the threshold, but never so that pressure returns within a minute, for which
# the taint is held longer. Under the threshold it is slow enough to outlast a burst's minute.
readonly FIRST_LEAK_SECONDS=15 LATER_LEAK_SECONDS=65

times_tainted() {
  jq -s --arg key $TAINT 'map(any(.taints[]; . == $key)) |
    [range(1; length) as $at | select(.[$at] and (.[$at - 1] | not))] | length' "$NODE_LOG"
}

# Until the pod in `current` has flushed and gone. Then `current` is the next pod, and `down` is the
# seconds from the old one's exit to the next one's start.
await_replacement() {
  local old=$current
  await 240 has_replaced app "$old"
  current=$(pods_of app)
  await_pods "$current"
  await 60 pod_gone "$old"
  expect said "$old" flushed
  down=$(difference "$(said_at "$current" started)" "$(said_at "$old" flushed)")
}

# The kubelet then has the same work as after a leak: with little page cache, it clears away one pod
# while it starts the next. With a long flush, the next would be up before the old one had exited.
delete_when_large() {
  tell "$current" 'flush 0.01' "leave $((THRESHOLD_MIB + RATE * FIRST_LEAK_SECONDS)) 100" 'say large'
  await 60 said "$current" large
  kubectl delete pod "$current" --wait=false
}

begin_troubles
create_deployment app 1 '{}'
await 60 has_pods app 1
current=$(pods_of app)
await_pods "$current"
expect_equal "$(pod "$current" "any(.spec.tolerations[]; .key == \"$TAINT\" or .key == null)")" false

leak_seconds=$FIRST_LEAK_SECONDS
for run in 1 2 3 4; do
  tainted=$(times_tainted)
  delete_when_large
  await_replacement
  down_after_delete=$down
  # Or barostat would have had a part in the time that it is judged against.
  expect_equal "$(times_tainted)" "$tainted"

  start_memory_log
  tell "$current" "flush $FLUSH_SECONDS" "leave $((THRESHOLD_MIB + RATE * leak_seconds)) 100" \
    "leave $((THRESHOLD_MIB - 15)) $RATE" 'take 4000 0.1'
  await_replacement
  step "run $run: no pod ran for $down s after the leak, and for $down_after_delete s after a plain delete"
  end_run "run $run"
  expect at_most "$(difference "$down" "$down_after_delete")" $MOST_SECONDS_MORE
  expect test "$(times_tainted)" -gt "$tainted"
  expect_equal "$(evictions 'method="evict"') $(evictions 'method="kill"')" "$run 0"
  leak_seconds=$LATER_LEAK_SECONDS
done

expect_victims '( ?app-[a-z0-9-]+){4}'
expect_unharmed db idle
