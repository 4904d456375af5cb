# shellcheck shell=bash
# A system-node-critical pod that leaks loses that one container, and is never evicted.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

trouble() {
  local leak=critical-$1 uid resting
  SIDECAR=1 create_pod "$leak" '{requests: {memory: 50Mi}}' 'priorityClassName: system-node-critical'
  await_pods "$leak"
  await 60 prints '^true$' pod "$leak" '.status.containerStatuses | all(.ready)'
  uid=$(pod "$leak" .metadata.uid)
  resting=$(resting_pids "$uid")
  expect_match "$resting" '^[0-9]+ [0-9]+$'

  tell "$leak" 'leave 250 150' 'take 4000 30'
  await 60 kills_reach 1
  await 60 said "$leak" started 2
  await_calm

  expect_victims "$leak"
  expect_equal "$(evictions 'method="evict"')" 0
  expect_equal "$(pod "$leak" .metadata.deletionTimestamp)" null
  expect_equal "$(resting_pids "$uid")" "$resting"
  expect_unharmed db idle
  kubectl delete pod "$leak"
}

in_each_run trouble
