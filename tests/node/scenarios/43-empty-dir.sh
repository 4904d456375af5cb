# shellcheck shell=bash
# A pod that fills its emptyDir is the only one to go.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

guard_disk_alone
start_bystanders
leave_disk_mib "$(disk_percent_mib 32)"
expect_hog_evicted disk fill /scratch/file 100000 30 2
