# shellcheck shell=bash
# systemd replaces a daemon that hangs, never gives up on one that dies, and leaves a sound one be.
# shellcheck source=tests/node/pressure.sh
source "$TOP/tests/node/pressure.sh"

pid=$(unit_property MainPID)
holds 40 prints "^$pid\$" unit_property MainPID
expect_equal "$(unit_property ActiveState)" active

step "a hang"
guest 'touch /run/barostat/witness && systemctl kill -s STOP barostat'
await 90 restarted_since "$pid"
expect_match "$(journal)" 'Watchdog timeout'

step "more deaths than systemd's default allows"
for _ in {1..8}; do
  pid=$(unit_property MainPID)
  guest "kill -KILL $pid"
  await 30 restarted_since "$pid"
done
guest test -f /run/barostat/witness
guest barostat status
