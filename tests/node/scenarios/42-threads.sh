# shellcheck shell=bash
# A pod that spawns threads without end is the only one to go.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

make_pids_scarce
start_bystanders
expect_hog_evicted pids threads 100000 200 2
