# shellcheck shell=bash
# A pod fills the host's /dev/shm and is evicted, and its file stays. The node stays tainted, the
# folder is named, and nobody else goes. Memory is reserved, so only pods can be the cause.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

reserve memory.available 'memory: 450Mi'
start_bystanders
defer guest rm -rf /dev/shm/spool
guest mkdir /dev/shm/spool
start_privileged_pod filler 'exec hog fill /host/shm/spool/file 4000 3'
await 240 pod_gone filler
await 60 prints 'the files in /dev/shm/spool take' journal
holds 80 has_taint node.kubernetes.io/memory-pressure
expect_only_victim filler
guest rm /dev/shm/spool/file
await 120 untainted
