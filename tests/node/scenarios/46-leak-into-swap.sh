# shellcheck shell=bash
# A host service leaks into zram, which belongs to no cgroup, and grows with it. The service loses its
# process, and no pod pays.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

guest test -e /dev/zram0 || skip "it needs --zram"

trouble() {
  local leak=swapping-$1 pid
  # Whatever it takes beyond 60M goes to swap, for as long as there is any.
  start_service "$leak" MemoryHigh=60M
  pid=$(guest "systemctl show $leak --value -p MainPID")
  start_host_hog "ballast-$1" OOMScoreAdjust=-500 MemorySwapMax=0 memory $(($(available_mib) - 250)) 200
  await 60 prints 'done$' guest "journalctl -u ballast-$1"
  # So that the ballast is no growth.
  begin_run

  tell "$leak" noise 'take 4000 10'
  await 240 not guest "test -d /proc/$pid"
  await_calm

  expect_match "$(journal)" ": killed process \"hog\" \(PID $pid\) of $leak\.service"
  expect_victims ''
  expect_unharmed db idle
  stop_host_hog "ballast-$1"
}

in_each_run trouble
