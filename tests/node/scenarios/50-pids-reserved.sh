# shellcheck shell=bash
# With PIDs reserved, a pod that spawns threads meets the pods' limit, and is the only one to go.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

make_pids_scarce
reserve pid.available 'pid: "2500"'
start_bystanders
expect_hog_evicted pids threads 100000 50 2
expect grep -q node.kubernetes.io/pid-pressure "$NODE_LOG"
expect_match "$(journal)" "PIDPressure is True: pid.available is .* within the pods' limit of 1500"
await 5 replay_agrees
