# shellcheck shell=bash
# Before `barostat setup`, conditions and the network taint work, and doctor names the missing step.
# shellcheck source=tests/node/pressure.sh
source "$TOP/tests/node/pressure.sh"

undo_setup
configure "$HIGH_THRESHOLDS"

press memory
await 30 condition_is BarostatMemoryPressure True
holds 5 untainted
expect_match "$(journal)" 'barostat setup'

remove_cni_plugin
await 30 has_taint "$NETWORK_TAINT"
restore_cni_plugin
await 30 lacks_taint "$NETWORK_TAINT"

step "doctor"
status=0
report=$(guest barostat doctor -o json) || status=$?
expect_equal $status 1
problems=$(jq -c '[.findings[] | select(.status != "ok" and .status != "info")]' <<<"$report")
echo "$problems"
expect_equal "$(jq length <<<"$problems")" 1
expect_match "$(jq -r '.[0].remedy' <<<"$problems")" 'barostat setup'

step "setup is all that was missing"
set_up_cluster
await 90 has_taint node.kubernetes.io/memory-pressure
guest barostat doctor
