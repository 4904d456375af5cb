# shellcheck shell=bash
# A missing CNI plugin, which the kubelet does not notice, brings the network taint.
# shellcheck source=tests/node/pressure.sh
source "$TOP/tests/node/pressure.sh"

remove_cni_plugin
await 30 has_taint "$NETWORK_TAINT"
await 30 prints '^Barostat' condition NetworkUnavailable reason
expect_match "$(condition NetworkUnavailable message)" bridge

watch_node
holds 15 condition_is Ready True
restart_everything
expect_no_gap "$NETWORK_TAINT"

restore_cni_plugin
await 30 untainted
