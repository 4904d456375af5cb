# shellcheck shell=bash
# Reading and writing a file far larger than RAM evicts nothing.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

start_bystanders
watch_node
start_pod churn '{requests: {memory: 10Mi}}' churn /scratch/file 2000
await 600 prints '^pass' pod_log churn
expect_only_victim ''
expect_always_ready
