# shellcheck shell=bash
# It starts on a node that has no credential yet, and takes the credential up when it appears.

credential=/etc/kubernetes/kubelet.conf
restore() { guest "[ ! -f /root/kubelet.conf ] || mv /root/kubelet.conf $credential"; }
defer restore
guest "mv $credential /root/"
configure 'eviction-hard = nodefs.available<99%'
pid=$(unit_property MainPID)
expect_match "$(scrape)" '^barostat_'
holds 5 untainted

restore
await 90 has_taint node.kubernetes.io/disk-pressure
expect_equal "$(unit_property MainPID)" "$pid"
