# shellcheck shell=bash
# The scenes of `record` that fill the history and the state folder, with as many of their fields
# as a made-up host can bring about. It cannot bring about a kill.
: "${program:?}" "${work:?}" "${out:?}" "${daemon?}" # record sets these

enter_deployed_host() {
  put ../deployed.conf 'client = local' 'local-dir = node' 'node-name = edge' 'runtime-dir = run' \
    'state-dir = state' 'metrics-address = 127.0.0.1:0' 'eviction-pressure-transition-period = 100ms' \
    'eviction-hard = memory.available<400Mi,nodefs.available<1Mi,nodefs.inodesFree<0%' \
    'eviction-hard = imagefs.available<0%,imagefs.inodesFree<0%'
  enter_new_host "$(realpath ../deployed.conf)"
  cp deployed-pods.yaml node/pods/pods.yaml
  put node/node.yaml "{apiVersion: v1, kind: Node, metadata: {name: edge}, status: {nodeInfo: {bootID: $BOOT_ID}}}"
}

# web leaks 100Mi an hour for four hours, and is warned of. So that this takes a minute, the daemon
# is started anew for each reading, on a clock that is three minutes further on.
record_leak() {
  local step
  enter_deployed_host
  for step in {0..80}; do
    set_pod_memory burstable/poduid-web $((100 + 5 * step))
    set_available $((900 - 5 * step))
    UPTIME_SECONDS=$((START_SECONDS - 180 * (80 - step))) start_daemon --config barostat.conf
    ((step < 80)) || await status_has '.leaks != []'
    await top_has memory 'any(.consumers[]; .name == "default/web")'
    stop_daemon
  done
  grep -q Leaking node/events.jsonl || fail "the leak was not warned of"
  keep_folders leak
}

# db gets a container that writes to a volume.
give_db_a_volume() {
  local device container=sys/fs/cgroup/kubepods/poduid-db/main
  device=$(stat -c %Hd:%Ld .)
  put proc/1/mountinfo "1 0 $device / / rw - ext4 /dev/root rw"
  put proc/40/mountinfo '400 9 0:5 / / rw - overlay overlay rw' \
    "401 9 $device /var/local/pv /data rw - ext4 /dev/root rw"
  put $container/cgroup.procs 40
  set_pod_memory poduid-db/main 200
  mkdir -p var/local/pv
}

grow_volume() {
  head -c 2M /dev/urandom >>var/local/pv/table
  await top_has disk 'any(.consumers[]; .volumes)'
}

incident_has() { # ID JQ-CONDITION
  "$program" incidents "$1" --state-dir state -o json | jq -e ".incidents[0] | $2"
}

# Three incidents: one with a note, one with an eviction, and one that is still open. No Event can
# be sent meanwhile, and at the end a typo is saved in the settings.
record_state() {
  enter_deployed_host
  put conf.d/site.conf 'eviction-soft = memory.available<450Mi' 'eviction-minimum-reclaim = memory.available=10Mi' \
    'eviction-soft-grace-period = memory.available=1h' 'protect-namespaces = vault' \
    'evict-first-namespaces = scratch' 'protect-priority = 2000'
  set_pod_memory besteffort/poduid-batch 300
  give_db_a_volume
  mkdir node/events.jsonl
  start_daemon --config barostat.conf
  for _ in 1 2 3; do grow_volume; done

  set_available 300
  await incident_has 1 '.notes != []'
  set_available 800
  await incident_has 1 .end

  set_pod_memory poduid-db 700
  set_pod_memory poduid-db/main 700
  set_available 300
  await incident_has 2 'any(.actions[]; .target == "default/batch" and .outcome == "evicted")'
  rm -r sys/fs/cgroup/kubepods/besteffort/poduid-batch
  set_available 600
  await incident_has 2 .end

  rm opt/cni/bin/bridge
  await incident_has 3 '.condition == "NetworkUnavailable"'
  put conf.d/typo.conf 'eviction-hard = memory.available<200MB'
  kill -HUP "$daemon"
  await grep settingsRefused node/node.yaml
  # What a pod frees last has yet to show in the signal.
  set_pod_memory burstable/poduid-cache 10
  set_available 640
  await status_has '.signals[0].available == 640 * 1048576'
  stop_daemon
  rmdir node/events.jsonl
  keep_folders state
  "$program" incidents --state-dir state -o json >"$out/state/incidents.json"
  kubectl annotate --local -f node/node.yaml none- -o json |
    jq -j '.metadata.annotations["barostat/summary"]' >"$work/summary.json"

  # What the release itself makes of the unsent Events.
  start_daemon --config barostat.conf --state-dir state
  await test ! -e state/unsent-events.json
  stop_daemon
  head -n "$(jq '.events | length' "$out/state/state/unsent-events.json")" node/events.jsonl \
    >"$out/state/events-when-sent.jsonl"
}
