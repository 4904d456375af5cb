# shellcheck shell=bash
# With the mutating policy, each kind of pressure brings its standard taint.
# shellcheck source=tests/node/pressure.sh
source "$TOP/tests/node/pressure.sh"

set_kubelet_thresholds_aside
configure "$HIGH_THRESHOLDS"

expect_taints_follow_pressure node.kubernetes.io
for kind in "${!CONDITION[@]}"; do
  expect_always ".conditions.${CONDITION[$kind]}.reason | startswith(\"Barostat\")"
done
expect_taints_go_with_pressure node.kubernetes.io
