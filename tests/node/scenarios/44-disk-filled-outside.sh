# shellcheck shell=bash
# A disk that is filled from outside pods brings a taint, and costs no pod.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

guard_disk_alone
start_bystanders
leave_disk_mib "$(disk_percent_mib 8)"
await 30 has_taint node.kubernetes.io/disk-pressure
await 60 prints 'evicting nothing because .*outside pods' journal
holds 65 pod_running idle
expect_only_victim ''
