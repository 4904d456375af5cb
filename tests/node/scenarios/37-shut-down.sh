# shellcheck shell=bash
# ext4 that has shut down still shows its free space, and is still mounted rw. It is tainted for, and
# no pod is evicted.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

remove_disk() { guest 'umount /srv/nodefs; rm -r /srv/nodefs /srv/disk'; }

defer remove_disk
guest 'mkdir -p /srv/nodefs && modprobe loop && truncate -s 64M /srv/disk && mkfs.ext4 -q /srv/disk &&
  mount -o loop /srv/disk /srv/nodefs'
configure 'nodefs-path = /srv/nodefs' 'eviction-pressure-transition-period = 1s'
start_bystanders
holds 5 untainted

guest hog shutdown /srv/nodefs
await 30 has_taint node.kubernetes.io/disk-pressure
expect_equal "$(condition DiskPressure reason)" BarostatFilesystemFailed
expect prints 'problem +nodefs.available +the filesystem has shut down' guest 'barostat doctor || true'
holds 20 has_taint node.kubernetes.io/disk-pressure
expect_only_victim ''

step "mounted again"
guest 'umount /srv/nodefs && mount -o loop /srv/disk /srv/nodefs'
await 40 untainted
