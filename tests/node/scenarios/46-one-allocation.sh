# shellcheck shell=bash
# A pod takes the node from above twice the threshold to under it, at once.
# It is given a burst's minute, and then only that pod goes.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

trouble() {
  local large=large-$1
  create_pod "$large" '{requests: {memory: 50Mi}}'
  await_pods "$large"
  settle "$large"
  expect test "$(available_mib)" -gt $((2 * THRESHOLD_MIB))

  tell "$large" "leave $((THRESHOLD_MIB - 25)) 100000"
  await 30 prints 'a burst is given a minute' journal
  holds 45 pod_running "$large"
  expect_first_to_go "$large"
  await_calm

  expect_victims "$large"
  expect_unharmed db idle
}

in_each_run trouble
