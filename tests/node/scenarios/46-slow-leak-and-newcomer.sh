# shellcheck shell=bash
# A slow leak has most of the node, and an ordinary pod supplies the last of the shortage.
# Only the leak goes.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

trouble() {
  local leak=leak-$1 newcomer=newcomer-$1
  create_pod "$leak" '{requests: {memory: 50Mi}}'
  await_pods "$leak"
  settle "$leak"
  tell "$leak" 'leave 190 100' 'say large' 'take 4000 0.5'
  await 60 said "$leak" large
  holds 5 has_room

  tip_over_with_newcomer "$newcomer"
  expect_first_to_go "$leak"
  await_calm

  expect_victims "$leak"
  expect_unharmed db idle "$newcomer"
  kubectl delete pod "$newcomer"
}

in_each_run trouble
