# shellcheck shell=bash
# A journal that takes the disk under the threshold is named, and costs no pod: not even the log
# shipper, which has /var/log mounted and writes a file of its own there.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

readonly JOURNALD=/run/systemd/journald.conf.d

restore_journal() {
  guest "rm -rf $JOURNALD /var/log/shipper.db; systemctl restart systemd-journald
    journalctl -q --rotate --vacuum-size 20M"
}
is_named() {
  guest 'head -c 6M /dev/urandom | base64 -w 40000 | systemd-cat -t chatter -p debug'
  prints 'evicting nothing because .* the journal /var/log/journal' guest barostat status
}

defer restore_journal
guest "mkdir -p $JOURNALD /var/log/journal &&
  printf '[Journal]\nSystemMaxUse=2G\nSystemKeepFree=1M\nRateLimitBurst=0\nCompress=no\n' >$JOURNALD/lab.conf &&
  systemctl restart systemd-journald && journalctl --flush"
guard_disk_alone
start_bystanders
create "{apiVersion: v1, kind: Pod, metadata: {name: shipper}, spec: {nodeName: $NODE,
  automountServiceAccountToken: false, terminationGracePeriodSeconds: 1,
  volumes: [{name: logs, hostPath: {path: /var/log}}],
  containers: [{name: main, image: 'lab/tools:1', imagePullPolicy: Never,
    command: [sh, -c, 'while sleep 1; do echo position; done >>/var/log/shipper.db'],
    volumeMounts: [{name: logs, mountPath: /var/log}]}]}}"
# It could cure the shortage.
start_pod cache '{}' fill /scratch/file 150 50
await 120 pod_running shipper
await 120 prints '^done' pod_log cache
leave_disk_mib $(($(disk_percent_mib 15) + 60))

await 300 is_named
guest barostat top --resource disk
expect has_taint node.kubernetes.io/disk-pressure
expect prints 'the journal /var/log/journal' kubectl describe node "$NODE"
expect test "$(guest barostat rank --resource disk -o json | jq '.pods[] | select(.name == "shipper").usage')" -lt $((1 << 20))
holds 30 pod_running cache
expect_only_victim ''
expect_unharmed shipper cache
