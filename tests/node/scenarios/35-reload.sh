# shellcheck shell=bash
# A reload applies a good config and refuses a bad one. With no good one to fall back on,
# a start on a bad one is not tried again.

pid=$(unit_property MainPID)
write_drop_in 'eviction-hard = nodefs.available<99%' 'eviction-pressure-transition-period = 1s'
guest systemctl reload barostat
await 30 has_taint node.kubernetes.io/disk-pressure

step "the journal has the decision as fields"
entry=$(journal -o json | jq -c 'select(.BAROSTAT_CONDITION == "DiskPressure" and .BAROSTAT_STATUS == "True")')
expect_match "$entry" '"BAROSTAT_REASON":"BarostatNodefsLow"'
expect_match "$entry" '"SYSLOG_IDENTIFIER":"barostat"'

step "a bad config"
write_drop_in 'mode = evict' 'eviction-hard = nodefs.available<lots'
expect not guest systemctl reload barostat
await 10 prints 'lab.conf:2' journal
await 10 prints '^barostat_settings_refused 1' scrape
expect_match "$(scrape)" '^barostat_reloads_total\{result="refused"\} 1$'
holds 5 condition_is BarostatDiskPressure True

write_drop_in 'eviction-pressure-transition-period = 1s'
guest systemctl reload barostat
await 40 untainted
expect_equal "$(unit_property MainPID)" "$pid"

step "a first start on a bad config"
guest 'systemctl stop barostat && rm -r /var/lib/barostat'
expect not configure 'mode = panic'
holds 5 prints '^failed$' unit_property ActiveState
expect_equal "$(unit_property ExecMainStatus)" 2
expect_equal "$(unit_property NRestarts)" 0
