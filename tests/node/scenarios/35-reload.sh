# shellcheck shell=bash
# A reload applies a good config and refuses a bad one. A start on a bad one is not tried again.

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
guest systemctl kill -s HUP barostat
holds 5 condition_is BarostatDiskPressure True

write_drop_in 'eviction-pressure-transition-period = 1s'
guest systemctl reload barostat
await 40 untainted
expect_equal "$(unit_property MainPID)" "$pid"

step "a start on a bad config"
expect not configure 'mode = panic'
holds 5 prints '^failed$' unit_property ActiveState
expect_equal "$(unit_property ExecMainStatus)" 2
expect_equal "$(unit_property NRestarts)" 0
