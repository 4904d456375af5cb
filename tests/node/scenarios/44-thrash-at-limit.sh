# shellcheck shell=bash
# A pod that thrashes at its own memory limit is its own affair.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

start_bystanders
watch_node
start_pod thrash '{requests: {memory: 1Mi}, limits: {memory: 40Mi}}' thrash /scratch/file 150
await 240 prints '^pass' pod_log thrash
holds 25 pod_running thrash
guest cat /proc/pressure/memory
expect_only_victim ''
expect_always '.taints == []'
