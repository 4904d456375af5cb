# shellcheck shell=bash
# A host service that leaks loses its process, and no pod pays for it.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

trouble() {
  local leak=service-$1 pid
  start_service "$leak"
  pid=$(guest "systemctl show $leak --value -p MainPID")

  tell "$leak" 'leave 250 150' 'take 4000 30'
  await 60 not guest "test -d /proc/$pid"
  await_calm

  expect_match "$(journal)" ": killed process \"hog\" \(PID $pid\) of $leak\.service"
  expect_equal "$(host_kills)" 1
  expect_victims ''
  expect_unharmed db idle
}

in_each_run trouble
