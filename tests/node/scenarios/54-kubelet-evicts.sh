# shellcheck shell=bash
# The kubelet evicts a pod for a threshold of its own. The eviction and its condition are in
# `incidents` and `nodes`, as the kubelet's. A pod that it refuses is not.
# shellcheck source=tests/node/findings.sh
source "$TOP/tests/node/findings.sh"

story() { guest barostat incidents -o json | jq -r '.incidents[] | "\(.condition) \(.actions[0].target) \(.end != null)"'; }
in_nodes() { admin nodes -o json | jq -rc ".nodes[0] | $1"; }

defer delete_workloads
configure 'eviction-hard = memory.available<50Mi'
configure_kubelet 'evictionHard: {memory.available: 500Mi}'
start_pod large '{}' memory 450 50 10
await 240 prints '^KubeletEviction default/large true$' story
await 60 prints '^KubeletMemoryPressure null false$' story
await 60 prints '^\[\["MemoryPressure"\],"default/large",null\]$' in_nodes '[.kubeletRaised, .kubeletEviction.target, .lastAction]'
admin nodes || true

start_pod refused '{}' idle
await 60 prints '^Failed$' pod refused .status.phase
restore_kubelet_config /var/lib/kubelet/config.yaml
await 120 prints '^KubeletMemoryPressure null true$' story
guest 'barostat incidents && barostat incidents 1 && barostat incidents 2'
expect_equal "$(story | wc -l)" 2
