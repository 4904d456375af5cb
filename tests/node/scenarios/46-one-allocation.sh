# shellcheck shell=bash
# A pod takes the node from above twice the threshold to under it, at once. Only that pod goes.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

trouble() {
  local large=large-$1
  create_pod "$large" '{requests: {memory: 50Mi}}'
  await_pods "$large"
  expect test "$(available_mib)" -gt $((2 * THRESHOLD_MIB))

  tell "$large" "leave $((THRESHOLD_MIB - 25)) 100000"
  expect_first_to_go "$large"
  await_calm

  expect_victims "$large"
  expect_unharmed db idle
}

in_each_run trouble
