# shellcheck shell=bash
# In the sandbox every filesystem looks read-only. Only one that really is counts, even when it was
# mounted after the daemon started.

guest mkdir -p /srv/nodefs
configure 'nodefs-path = /srv/nodefs' 'eviction-pressure-transition-period = 1s'
expect prints 'Read-only file system' guest "nsenter -m -t $(unit_property MainPID) touch /srv/nodefs/probe"
await 30 condition_is BarostatDiskPressure False

step "a new mount, which is then filled"
defer guest 'umount /srv/nodefs && rm -r /srv/nodefs /srv/disk'
guest 'modprobe loop && truncate -s 64M /srv/disk && mkfs.ext4 -q /srv/disk &&
  mount -o loop /srv/disk /srv/nodefs'
holds 5 untainted
guest 'fallocate -l 48M /srv/nodefs/filler'
await 30 has_taint node.kubernetes.io/disk-pressure
expect_equal "$(condition DiskPressure reason)" BarostatNodefsLow
guest rm /srv/nodefs/filler
await 40 untainted

step "read-only, and repaired"
guest mount -o remount,ro /srv/nodefs
await 30 has_taint node.kubernetes.io/disk-pressure
expect_equal "$(condition DiskPressure reason)" BarostatFilesystemReadOnly
guest mount -o remount,rw /srv/nodefs
await 40 untainted
