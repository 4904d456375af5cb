# shellcheck shell=bash
# A leak of 100 MiB/s costs one pod, five times out of five.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

expect_leaks_ended 100
