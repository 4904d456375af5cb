# shellcheck shell=bash
# A Guaranteed pod that leaks within its request is killed at the floor, and then evicted.
# idle, which is over its request, may go first.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

trouble() {
  local leak=guaranteed-$1
  create_pod "$leak" "{limits: {cpu: 500m, memory: $(($(available_mib) + 50))Mi}}"
  await_pods "$leak"
  expect_equal "$(pod "$leak" .status.qosClass)" Guaranteed

  # Slowly enough that barostat acts above the floor too.
  tell "$leak" 'leave 150 150' 'take 4000 10'
  await 90 pod_gone "$leak"
  await_calm

  expect_victims "$leak( idle)?"
  expect_match "$(journal | grep -oE ": (evicted|killed) pod default/$leak" | xargs)" '^: killed .*: evicted '
  expect_floor_reached
  expect_unharmed db
  restore_idle
}

in_each_run trouble
