# shellcheck shell=bash
# A slow leak of threads is killed before forks fail, which here they do above half the threshold.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

make_pids_scarce
start_bystanders
start_pod hog '{}' threads 100000 70 2
await 120 pod_running hog
stop_api
await 240 kills_reach 1
start_api
await 240 pod_gone hog
expect_only_victim hog
