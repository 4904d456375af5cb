# shellcheck shell=bash
# A leak pauses with most of the node, barostat restarts, and an ordinary pod supplies the last of
# the shortage. Only the leak goes.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

begin_troubles
start_memory_log
create_pod leak '{requests: {memory: 50Mi}}'
await_pods leak
# What a pod takes as it starts is its usual use, so most of the leak comes later.
tell leak 'take 35 0.5' 'leave 190 30' 'say paused'
await 120 said leak paused
step "paused, with $(available_mib) MiB available"
holds 10 has_room

guest systemctl restart barostat
tip_over_with_newcomer newcomer
expect_first_to_go leak
await_calm

end_run "after the restart"
expect_victims leak
expect_unharmed db idle newcomer
