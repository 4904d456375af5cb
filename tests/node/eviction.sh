# shellcheck shell=bash
# One pod misbehaves beside two that do not.

start_bystanders() {
  start_pod db '{limits: {cpu: 400m, memory: 250Mi}}' memory 200 200
  start_idle
  await 120 prints '^done' pod_log db
  await 120 prints '^done' pod_log idle
  await 60 pod_running db
  await 60 pod_running idle
  oom_kills_before=$(oom_kills)
  step "db and idle run, with $(available_mib) MiB available"
}

start_idle() { start_pod idle '{}' memory 20 200; }

# From the node, because the API server has no right to the lab kubelet's logs.
pod_log() { guest "cut -d' ' -f4- /var/log/pods/default_$1_$(pod "$1" .metadata.uid)/main/*.log"; }

# start_leak MIB_PER_SECOND
start_leak() { start_pod leak '{requests: {memory: 50Mi}}' memory 4000 "$1" 2; }

# The sum of barostat_evictions_total, over the series that match EXTENDED_REGEX if one is given.
# With no such series it is -1, so that a scrape that failed does not pass for none.
evictions() { scrape | awk -v want="${1:-}" '/^barostat_evictions_total/ && $1 ~ want {n += $2; seen = 1} END {print seen ? n : -1}'; }
kills_reach() { (($(evictions 'method="kill"') >= $1)); }

# The pods that barostat has evicted or killed in `journal`, each once.
victims() { journal | sed -nE 's/.*: (evicted|killed) pod default\/([a-z0-9-]+).*/\2/p' | sort -u | xargs; }
show_decisions() { journal | grep -E 'evict|kill' | sed 's/\. Top of the ranking.*//' || true; }

journal_fields() {
  journal -o json BAROSTAT_POD=default/leak | jq -r '"\(.BAROSTAT_SHORTFALL) \(.BAROSTAT_RANKING)"'
}

# The least that was available since start_memory_log.
lowest_mib() { memory_log | awk 'NR == 1 || $2 < low {low = $2} END {print NR ? int(low / 1024) : "no"}'; }

# expect_only_victim NAME, or '' for none
expect_only_victim() {
  show_decisions
  # A daemon that is down, or a journal that cannot be read, has no victims either.
  expect_equal "$(unit_property ActiveState)" active
  expect_match "$(journal)" barostat
  expect_equal "$(victims)" "$1"
  expect_equal "$(oom_kills)" "$oom_kills_before"
  expect_unharmed db idle
}

expect_unharmed() { # POD...
  local name
  for name in "$@"; do
    expect pod_running "$name"
    expect_equal "$(pod "$name" .metadata.deletionTimestamp)" null
    expect_equal "$(pod_restarts "$name")" 0
  done
}

# Lines of "METHOD pod NAME", each once, with each pod's together.
by_pod() { awk '!($3 in place) {place[$3] = NR} {print place[$3], $0}' | sort -k1,1n -k2 -u | cut -d' ' -f2- | xargs; }

# The last incident, replayed, chooses what the daemon chose, with the pods in the same order. An
# incident lists an eviction when its answer comes, which may be after that pod's kill.
replay_agrees() {
  local incident chosen replayed
  incident=$(guest barostat incidents -o json | jq '[.incidents[] | select(.condition | startswith("Kubelet") | not)][-1]')
  chosen=$(jq -r '.actions[] | select(.outcome != "called-off") | "\(.method) pod \(.target)"' <<<"$incident" | by_pod)
  replayed=$(guest barostat replay --incident "$(jq -r .id <<<"$incident")" | tr -s ' \n' ' ' |
    grep -oE 'would (evict|kill) pod [a-z0-9/-]+' | cut -d' ' -f2- | by_pod)
  step "the daemon chose: $chosen; the replay: $replayed"
  [[ $chosen && $chosen == "$replayed" ]]
}

# expect_leaks_ended MIB_PER_SECOND: five runs.
expect_leaks_ended() {
  local run
  start_bystanders
  watch_node
  for run in 1 2 3 4 5; do
    start_memory_log
    start_leak "$1"
    await 180 pod_gone leak
    step "run $run at $1 MiB/s: $(lowest_mib) MiB were left at the worst"
    expect_equal "$(evictions 'method="evict"')" $run
    await 5 replay_agrees
  done
  expect_only_victim leak
  expect_always_ready
  expect_match "$(kubectl get events --field-selector involvedObject.name=leak,source=barostat)" Evicted
  expect prints '^[1-9].* default/idle .*default/leak ' journal_fields
}

# expect_hog_evicted RESOURCE HOG_ARGUMENT...: a Guaranteed pod, the last in the order.
expect_hog_evicted() {
  watch_node
  start_pod hog '{limits: {cpu: 500m, memory: 200Mi}}' "${@:2}"
  await 240 pod_gone hog
  expect_equal "$(evictions "method=\"evict\",qos=\"Guaranteed\",resource=\"$1\"")" 1
  holds 10 condition_is Ready True
  expect_only_victim hog
  expect_always_ready
}

# Few PIDs for the node, and no cap for a container, to which systemd would give 15% of them.
make_pids_scarce() {
  local folder=/run/systemd/system.conf.d
  defer guest "rm -r $folder && systemctl daemon-reload"
  guest "mkdir -p $folder && printf '[Manager]\nDefaultTasksMax=infinity\n' >$folder/lab.conf &&
    systemctl daemon-reload"
  set_sysctl kernel.pid_max 4000
}

# leave_disk_mib MIB: takes the rest of the disk from outside all pods.
leave_disk_mib() {
  defer guest rm -f /var/filler
  guest "fallocate -l $(($(guest 'stat -f -c "%a * %S" /') - ($1 << 20))) /var/filler"
}

# barostat's default disk thresholds, with the kubelet's out of the way. They are 15% and 10%.
guard_disk_alone() {
  set_kubelet_thresholds_aside
  configure 'eviction-hard = memory.available<100Mi,nodefs.available<10%,imagefs.available<15%' \
    'threshold-trial-period = 0s'
}

# Neither the kubelet nor barostat has a setting for the disk. Both thresholds are then 15%.
guard_disk_by_default() { disk_trouble_since=$(guest date +%s); }
disk_free_mib() { echo $(($(guest 'stat -f -c "%a * %S" /') >> 20)); }

expect_kubelet_evicted_nobody() {
  step "$(disk_free_mib) MiB are free; the kubelet evicts under $(disk_percent_mib 15)"
  expect not prints 'Eviction manager: (attempting|must evict|pod is evicted)' \
    guest "journalctl -q -u kubelet --since @$disk_trouble_since"
  expect_equal "$(api /api/v1/pods | jq '[.items[] | select(.status.reason == "Evicted")] | length')" 0
}

disk_percent_mib() { echo $(($(guest 'stat -f -c "%b * %S" /') * $1 / 100 >> 20)); }

# checked SIGNAL JQ_FILTER: from that signal's entry in `barostat check`.
checked() { { guest barostat check -o json || true; } | jq -r ".signals[] | select(.signal == \"$1\") | $2"; }

# reserve SIGNAL YAML_ENTRY: the pods' limit then binds, and barostat alone guards it.
reserve() {
  set_kubelet_thresholds_aside "systemReserved: {$2}"
  configure 'eviction-hard = memory.available<100Mi,pid.available<10%' 'threshold-trial-period = 0s'
  await 120 prints '^pods$' checked "$1" .boundBy
  await 60 prints "^barostat_signal_bound_by.*limit=\"pods\"" scrape
  await 120 condition_is Ready True
}

# start_privileged_pod NAME SHELL_COMMAND: with an emptyDir at /scratch, and the host's /dev/shm and
# /sys/fs/cgroup below /host.
start_privileged_pod() {
  create "{apiVersion: v1, kind: Pod, metadata: {name: $1}, spec: {nodeName: $NODE,
    automountServiceAccountToken: false, terminationGracePeriodSeconds: 5,
    volumes: [{name: scratch, emptyDir: {}}, {name: shm, hostPath: {path: /dev/shm}},
      {name: cgroups, hostPath: {path: /sys/fs/cgroup}}],
    containers: [{name: main, image: 'lab/tools:1', imagePullPolicy: Never,
      command: [busybox, sh, -c, '$2'], securityContext: {privileged: true},
      volumeMounts: [{name: scratch, mountPath: /scratch}, {name: shm, mountPath: /host/shm},
        {name: cgroups, mountPath: /host/cgroup}]}]}}"
}

# used_mib POD: by `barostat top`.
used_mib() {
  guest barostat top -o json | jq ".consumers[] | select(.name == \"default/$1\").usage / 1048576 | floor"
}
