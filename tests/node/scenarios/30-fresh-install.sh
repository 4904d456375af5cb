# shellcheck shell=bash
# With its config unedited, the package serves metrics, and the unit protects and confines it.

expect guest cmp /etc/barostat/barostat.conf /usr/share/barostat/barostat.conf
expect_match "$(scrape)" '^barostat_'
await 30 condition_is BarostatMemoryPressure False
guest barostat check
guest barostat status
expect untainted

step "the unit"
guest 'systemd-analyze verify --man=no barostat.service barostat.slice'
guest 'systemd-analyze security --threshold=30 barostat.service' | tail -n 1
pid=$(unit_property MainPID)
expect_equal "$(guest "cat /proc/$pid/oom_score_adj")" -999
expect_equal "$(guest "tail -n 1 /proc/$pid/cgroup")" 0::/barostat.slice/barostat.service
# The old hierarchy cannot protect memory.
on_cgroup_v1 ||
  expect_equal "$(guest 'cat /sys/fs/cgroup/barostat.slice/{.,barostat.service}/memory.min | uniq')" $((32 << 20))
expect_match "$(guest "cat /proc/$pid/status")" '^VmLck:\s+[1-9]'

step "the sandbox refuses nothing that it asks for"
expect_equal "$(journal -p warning)" ''
# The kernel has this thread only while somebody holds a PSI trigger.
guest pgrep -x psimon
expect_match "$(guest "ls -l /proc/$pid/fd")" 'lrwx.* /proc/pressure/memory'
