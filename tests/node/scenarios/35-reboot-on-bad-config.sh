# shellcheck shell=bash
# A typo is saved, and the power fails. The node is guarded on the last good settings, and says so.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

configure 'eviction-hard = memory.available<150Mi' 'threshold-trial-period = 0s'
write_drop_in 'eviction-hard = memory.available<200MB'
guest sync
reset_guest
await 120 condition_is Ready True

step "it says so"
expect_equal "$(unit_property ActiveState)" active
expect_match "$(unit_property StatusText)" 'last good settings'
expect_match "$(guest barostat status -o json | jq -r .settingsRefused)" 'lab.conf:1'
expect prints 'lab.conf:1' guest barostat doctor
expect_match "$(scrape)" '^barostat_settings_refused 1'
await 60 prints 'lab.conf:1' api '/api/v1/events?fieldSelector=reason=SettingsRefused'

step "it guards"
start_leak 20
await 180 prints 'evicted pod default/leak.*threshold of 150Mi' journal

step "a reload ends it"
write_drop_in 'eviction-hard = memory.available<200M'
guest systemctl reload barostat
await 10 prints '^barostat_settings_refused 0' scrape
