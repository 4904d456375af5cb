# shellcheck shell=bash
# A pod that spawns threads without end is the only one to go.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

set_sysctl kernel.pid_max 4000
start_bystanders
expect_hog_evicted pids threads 100000 200 2
