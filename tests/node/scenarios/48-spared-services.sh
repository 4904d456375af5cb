# shellcheck shell=bash
# A host service that is untouchable, or beyond emergency-kill-scope, is not killed, although it
# is still growing at the floor. Pods may go by the order there.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

# expect_spared NAME [PROPERTY=VALUE]
expect_spared() {
  local pid
  begin_run
  start_service "$@"
  pid=$(guest "systemctl show $1 --value -p MainPID")

  tell "$1" 'leave 130 150' "leave $((FLOOR_MIB - 10)) 15" 'say stopped'
  await 60 said "$1" stopped
  holds 6 guest "test -d /proc/$pid"
  stop_host_hog "$1"

  end_run "$1"
  expect_lowest_under "$FLOOR_MIB"
  expect_equal "$(host_kills)" 0
  expect not prints ': killed process ' journal
  # db is within its request.
  expect_victims '(idle)?'
  expect_unharmed db
  restore_idle
}

begin_troubles
expect_spared adjusted OOMScoreAdjust=-500
expect_spared avoided ManagedOOMPreference=avoid
configure 'emergency-kill-scope = pods'
expect_spared out-of-scope
