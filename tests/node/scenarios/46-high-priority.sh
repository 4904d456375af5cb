# shellcheck shell=bash
# A pod of high priority grows past its request, and stops. A batch pod of low priority makes room.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

# With the free pages on per-CPU lists, which barostat counts too. They can be as much as this
# scenario's whole shortfall.
available_mib() {
  guest "awk '/^MemAvailable/ {kib += \$2} \$1 == \"count:\" {kib += 4 * \$2}
    END {print int(kib / 1024)}' /proc/meminfo /proc/zoneinfo"
}

trouble() {
  local important=important-$1 batch=batch-$1 ballast=ballast-$1
  create_pod "$important" '{requests: {memory: 100Mi}}' 'priorityClassName: important'
  create_pod "$batch" '{}' 'priorityClassName: batch'
  # Stays within its request, and only sets how much room there is.
  create_pod "$ballast" '{requests: {memory: 300Mi}}'
  await_pods "$important" "$batch" "$ballast"
  # Enough to cover the shortfall, and too little to be a cause itself.
  tell "$batch" 'take 45 100' 'say settled'
  tell "$important" 'take 95 100' 'say settled'
  await 30 said "$batch" settled
  await 30 said "$important" settled
  tell "$ballast" "leave $((THRESHOLD_MIB + 65)) 100" 'say settled'
  await 30 said "$ballast" settled
  begin_run
  holds 5 has_room
  expect_victims ''

  step "$(available_mib) MiB are available; $(guest grep MemAvailable /proc/meminfo | xargs)"
  # A fixed amount: `leave` would go on to take what the batch pod frees.
  tell "$important" "take $(($(available_mib) - THRESHOLD_MIB + 25)) 30"
  expect_first_to_go "$batch"
  await_calm

  expect_victims "$batch"
  expect_unharmed db idle "$important" "$ballast"
  kubectl delete pod "$important" "$ballast"
}

create_priority_class important 1000000000
create_priority_class batch -100
in_each_run trouble
