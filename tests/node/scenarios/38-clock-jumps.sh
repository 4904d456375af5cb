# shellcheck shell=bash
# A jump of the clock neither cuts a grace period short nor draws it out.
# shellcheck source=tests/node/pressure.sh
source "$TOP/tests/node/pressure.sh"

readonly DAY=86400
set_clock() { guest "date -s @$(($(date +%s) + $1)) >/dev/null"; } # SECONDS_AHEAD

defer set_clock 0
configure 'eviction-soft = nodefs.available<30%' 'eviction-soft-grace-period = nodefs.available=40s' \
  'eviction-pressure-transition-period = 1s'
pid=$(unit_property MainPID)
await 30 condition_is BarostatDiskPressure False

# Both jumps stay within the life of the lab's certificates.
set_clock $((5 * DAY))
began=$SECONDS
press disk
holds 8 untainted
step "forward"
set_clock $((20 * DAY))
holds 8 untainted
step "back"
set_clock 0
await 60 has_taint node.kubernetes.io/disk-pressure
expect test $((SECONDS - began)) -ge 39
expect_equal "$(unit_property MainPID)" "$pid"
relieve disk
await 40 untainted

step "a start in 1970, when no certificate is valid yet"
guest "date -s @$((30 * DAY)) >/dev/null"
configure 'eviction-hard = nodefs.available<99%'
holds 10 untainted
expect_match "$(journal)" 'certificate'
set_clock 0
await 90 has_taint node.kubernetes.io/disk-pressure
