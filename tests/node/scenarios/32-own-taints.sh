# shellcheck shell=bash
# On a control plane without mutating policies, each kind of pressure brings barostat's own taint.
# shellcheck source=tests/node/pressure.sh
source "$TOP/tests/node/pressure.sh"

use_mutating_policies() { # true|false
  undo_setup
  echo "MUTATING_POLICY=$1" >>"$CONTROL_PLANE/env"
  control_plane stop apiserver
  control_plane start apiserver
}

defer use_mutating_policies true
use_mutating_policies false
expect not prints mutatingadmissionpolicies api /apis/admissionregistration.k8s.io/v1beta1
set_up_cluster
set_kubelet_thresholds_aside
configure "$HIGH_THRESHOLDS"

expect_taints_follow_pressure barostat
expect_taints_go_with_pressure barostat
