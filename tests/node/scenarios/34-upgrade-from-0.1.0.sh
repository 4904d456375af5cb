# shellcheck shell=bash
# An upgrade from 0.1.0, under pressure, loses no taint and no pod.
# shellcheck source=tests/node/upgrade.sh
source "$TOP/tests/node/upgrade.sh"

guest grep -q '^12' /etc/debian_version || skip "0.1.0 installs on Debian 12 alone"
expect_upgrade_from 0.1.0
