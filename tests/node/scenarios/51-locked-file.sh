# shellcheck shell=bash
# A pod is charged for a file that it locks in memory, and not for one that it only reads.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

start_privileged_pod model 'exec hog lock /scratch/weights 150'
start_pod reader '{}' thrash /scratch/weights 150
await 240 prints '^done' pod_log model
await 240 prints '^pass' pod_log reader
guest barostat top
expect_match "$(used_mib model)" '^15[0-9]$'
expect_match "$(used_mib reader)" '^[0-9]$'
