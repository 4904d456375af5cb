# shellcheck shell=bash
# An upgrade from 0.2.0, under pressure, loses no taint and no pod.
# shellcheck source=tests/node/upgrade.sh
source "$TOP/tests/node/upgrade.sh"

expect_upgrade_from 0.2.0
