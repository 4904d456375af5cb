# shellcheck shell=bash
# What a scenario can call. tests/node/run loads it, inside the lab's network namespace.
#
# A scenario starts with the package installed, its config unedited, `barostat setup` done, the
# daemon running, no pods and no taints. Any command that fails ends it. What it changes through
# these functions is undone when it ends; for anything else, use `defer`.
set -Eeuo pipefail

readonly NODE=edge-1 NODE_ADDRESS=192.168.77.2
readonly CONTROL_PLANE=$LAB/control-plane
TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export KUBECONFIG=$CONTROL_PLANE/admin.kubeconfig KUBECACHEDIR=$CONTROL_PLANE/kubectl-cache
deferred=()

# Steps and checks

step() { echo "$(date +%T) $*"; }
fail() { echo "FAILED: $*" >&2 && exit 1; }
# skip REASON: the scenario cannot be played on this system.
skip() { echo "SKIPPED: $*" && exit 0; }
not() { ! "$@"; }
# defer COMMAND...: runs when the scenario ends, last first.
defer() { deferred=("${*@Q}" "${deferred[@]}"); }

# await SECONDS COMMAND...: until it succeeds.
await() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || fail "not within $1 s: ${*:2}"
    sleep 0.5
  done
}

# holds SECONDS COMMAND...: it succeeds each time that it is tried.
holds() {
  local deadline=$((SECONDS + $1))
  while ((SECONDS < deadline)); do
    "${@:2}" || fail "did not hold for $1 s: ${*:2}"
    sleep 1
  done
}

expect() { "$@" || fail "expected: $*"; }
expect_equal() { [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"; }
# expect_match TEXT EXTENDED_REGEX
expect_match() { grep -qE -- "$2" <<<"$1" || fail "no match for '$2' in: $1"; }
# prints EXTENDED_REGEX COMMAND...: for `await`. The command's own status does not count.
prints() { grep -qE -- "$1" <<<"$("${@:2}" 2>&1 || true)"; }

# The guest

# guest SHELL_TEXT: as root.
guest() { "$TOP/tests/lab/vm" ssh "$LAB/node" "$@"; }
# put FILE... DESTINATION
put() { "$TOP/tests/lab/vm" put "$LAB/node" "$@"; }
reset_guest() { "$TOP/tests/lab/vm" reset "$LAB/node" && guest systemctl start containerd kubelet; }
# throttle_disk BYTES_PER_SECOND
throttle_disk() {
  defer "$TOP/tests/lab/vm" throttle "$LAB/node" 0
  "$TOP/tests/lab/vm" throttle "$LAB/node" "$1"
}
describe_guest() {
  # shellcheck disable=SC2016 # The guest expands them.
  guest 'echo "Debian $(cat /etc/debian_version), Linux $(uname -rm), $(systemctl --version | head -n 1)," \
    "memory cgroups $([ -d /sys/fs/cgroup/memory ] && echo v1 || echo v2), $(grep SwapTotal /proc/meminfo | xargs)"'
}
on_cgroup_v1() { guest test -d /sys/fs/cgroup/memory; }
available_mib() { guest "awk '/^MemAvailable/ {print int(\$2 / 1024)}' /proc/meminfo"; }
# How often the kernel's OOM killer has run since boot, at a pod's own limit too.
oom_kills() { guest "awk '/^oom_kill / {print \$2; seen = 1} END {exit !seen}' /proc/vmstat"; }

# set_sysctl NAME VALUE
set_sysctl() {
  defer guest "sysctl -qw $1=$(guest "sysctl -n $1")"
  guest "sysctl -qw $1=$2"
}

# start_host_hog NAME [PROPERTY=VALUE...] HOG_ARGUMENT...: outside all pods, as the unit NAME.
start_host_hog() {
  local name=$1 properties='-p TasksMax=infinity'
  shift
  while [[ $1 == *=* ]]; do properties+=" -p $1" && shift; done
  defer stop_host_hog "$name"
  guest "systemd-run -q --collect --unit $name $properties hog $*"
}
stop_host_hog() { guest "! systemctl -q is-active $1 || systemctl stop $1"; }

# start_memory_log [INTERVAL_MS]; memory_log then prints a line for each sample: Unix seconds,
# MemAvailable in KiB, and the kubelet's memory.available in KiB.
start_memory_log() {
  stop_host_hog memory-log
  defer stop_host_hog memory-log
  guest "systemd-run -q --collect --unit memory-log -p OOMScoreAdjust=-1000 \
    -p CPUSchedulingPolicy=fifo -p CPUSchedulingPriority=1 \
    -p StandardOutput=truncate:/run/memory.log hog sample ${1:-50}"
}
memory_log() { guest cat /run/memory.log; }

# The guest's clock minus this machine's, in seconds, from the quickest of twenty round trips.
guest_clock_offset() {
  local before theirs
  # shellcheck disable=SC2016 # The guest expands it.
  coproc { guest 'while read -r; do echo $EPOCHREALTIME; done'; }
  for _ in {1..20}; do
    before=$EPOCHREALTIME
    echo >&"${COPROC[1]}"
    read -r theirs <&"${COPROC[0]}"
    echo "$before $theirs $EPOCHREALTIME"
  done > >(awk 'NR == 1 || $3 - $1 < best {best = $3 - $1; offset = $2 - ($1 + $3) / 2}
    END {printf "%.4f\n", offset}')
  eval "exec ${COPROC[1]}>&-"
}

# A new kubelet's first report can be NotReady, seconds after the last one's Ready was read.
restart_kubelet_until_ready() {
  local ready='.status.conditions[] | select(.type == "Ready")' last_report
  guest systemctl stop kubelet
  last_report=$(node "$ready | .lastHeartbeatTime")
  guest systemctl start kubelet
  await 120 node_is "$ready | .status == \"True\" and .lastHeartbeatTime != \"$last_report\""
}

# configure_kubelet YAML_LINE...: adds to its config, and restarts it.
configure_kubelet() {
  local file=/var/lib/kubelet/config.yaml
  defer restore_kubelet_config $file
  printf '%s\n' "$@" |
    guest "cp -n $file $file.first; cat $file.first - >$file && systemctl restart kubelet"
}
restore_kubelet_config() {
  guest test -f "$1.first" || return 0
  guest mv "$1.first" "$1" && restart_kubelet_until_ready
}

# set_kubelet_thresholds_aside [YAML_LINE...]: so that whatever happens next is barostat's doing.
# barostat takes the kubelet's thresholds as its defaults, so give it its own with `configure`.
set_kubelet_thresholds_aside() {
  configure_kubelet 'evictionHard: {memory.available: 1Ki, nodefs.available: 1Ki, imagefs.available: 1Ki}' "$@"
}

# The cluster

# api PATH: as the administrator; far cheaper to poll than kubectl.
api() {
  curl -fsSN --cacert "$CONTROL_PLANE/ca.crt" --cert "$CONTROL_PLANE/admin.crt" \
    --key "$CONTROL_PLANE/admin.key" "https://192.168.77.1:16443$1"
}
control_plane() { "$TOP/tests/lab/control-plane" "$1" "$CONTROL_PLANE" "${@:2}"; }
stop_api() { defer recover_from_outage && control_plane stop apiserver; }
start_api() { api /readyz &>/dev/null || control_plane start apiserver; }
# Kubernetes' own watches back off for a minute, and on so old a view the next scenario's Node
# would be marked unreachable, and its pods not scheduled.
recover_from_outage() {
  local part
  start_api
  for part in controller-manager scheduler; do control_plane stop $part && control_plane start $part; done
  restart_kubelet_until_ready
}

# node JQ_FILTER. Each predicate below is false while the API server does not answer.
node() { api /api/v1/nodes/$NODE | jq -r "$1"; }
node_is() { [[ $(node "$1") == true ]]; }
has_taint() { node_is "any(.spec.taints[]?; .key == \"$1\")"; }
lacks_taint() { node_is "all(.spec.taints[]?; .key != \"$1\")"; }
untainted() { node_is '.spec.taints // [] == []'; }
# condition TYPE FIELD
condition() { node ".status.conditions[] | select(.type == \"$1\") | .$2"; }
# condition_is TYPE STATUS
condition_is() { [[ $(condition "$1" status) == "$2" ]]; }

# watch_node: from now on, each version of the Node is a line of JSON in $NODE_LOG, with `seen`
# (Unix seconds), `taints` (keys), and `conditions` (status and reason by type).
watch_node() {
  local first entry='{seen: now, taints: [.spec.taints[]?.key],
    conditions: (.status.conditions | map({(.type): {status, reason}}) | add)}'
  NODE_LOG=$(mktemp)
  defer rm -f "$NODE_LOG"
  first=$(api /api/v1/nodes/$NODE)
  jq -c "$entry" <<<"$first" >"$NODE_LOG"
  # With no timeout, the server ends a watch after 30 to 60 minutes.
  kubectl get --raw "/api/v1/nodes?watch=1&timeoutSeconds=86400&resourceVersion=$(jq -r .metadata.resourceVersion <<<"$first")" \
    > >(jq -c --unbuffered ".object | $entry" >>"$NODE_LOG") &
  node_watch=$!
  defer end_job $node_watch
}
end_job() { kill "$1" 2>/dev/null || true; }
stop_watching_node() { end_job "$node_watch"; }

# expect_always JQ_CONDITION: true of every version of the Node since watch_node.
expect_always() {
  local exception
  kill -0 "$node_watch" || fail "the watch on the Node broke off"
  exception=$(jq -cs "map(select(($1) | not))[0] // empty" "$NODE_LOG")
  [[ ! $exception ]] || fail "not always $1: $exception"
}
expect_no_gap() { expect_always "any(.taints[]; . == \"$1\")"; }
expect_always_ready() { expect_always '.conditions.Ready.status == "True"'; }

# Pods

# start_pod NAME RESOURCES_YAML HOG_ARGUMENT...: bound to the node, with an emptyDir at /scratch
# and the label app=NAME. RESOURCES_YAML is such as '{}' or '{requests: {memory: 50Mi}}'.
start_pod() {
  local arguments
  arguments=$(printf '"%s", ' "${@:3}")
  kubectl create -f - <<YAML
apiVersion: v1
kind: Pod
metadata: {name: $1, labels: {app: $1}}
spec:
  nodeName: $NODE
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 5
  volumes: [{name: scratch, emptyDir: {}}]
  containers:
    - name: main
      image: lab/tools:1
      imagePullPolicy: Never
      command: [hog, $arguments]
      resources: $2
      volumeMounts: [{name: scratch, mountPath: /scratch}]
YAML
}

# pod NAME JQ_FILTER
pod() { api "/api/v1/namespaces/default/pods/$1" | jq -r "$2"; }
pod_running() { [[ $(pod "$1" '.status.containerStatuses[0].state | has("running")') == true ]]; }
pod_gone() { [[ $(api "/api/v1/pods?fieldSelector=metadata.name=$1" | jq '.items == []') == true ]]; }
pod_restarts() { pod "$1" '.status.containerStatuses[0].restartCount'; }
# pods_of APP: the names of the pods with that label that have not ended and are not being deleted.
pods_of() {
  api "/api/v1/namespaces/default/pods?labelSelector=app=$1" | jq -r '.items[] |
    select(.metadata.deletionTimestamp == null and (.status.phase | IN("Pending", "Running"))).metadata.name'
}

# create FLOW_YAML. Without the first line, kubectl would take it for JSON.
create() { printf -- '---\n%s\n' "$1" | kubectl create -f -; }

# create_priority_class NAME VALUE
create_priority_class() {
  create "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: $2,
    metadata: {name: $1, labels: {lab: scenario}}}"
}

# Owners go first, or they would replace their pods.
delete_workloads() {
  kubectl delete cronjobs,deployments,statefulsets,replicasets,jobs,poddisruptionbudgets --all
  kubectl delete pods --all --timeout 180s
  kubectl delete priorityclasses --selector lab=scenario
  await 60 no_pods
}
no_pods() { [[ $(api /api/v1/namespaces/default/pods | jq '.items == []') == true ]]; }

# barostat

# admin COMMAND...: barostat on this machine, with the administrator's kubeconfig.
admin() { "$LAB/barostat" "$@" --kubeconfig "$KUBECONFIG"; }
set_up_cluster() { admin setup && touch "$CONTROL_PLANE/set-up"; }
undo_setup() { rm -f "$CONTROL_PLANE/set-up" && admin setup --remove; }

# configure LINE...: as a drop-in that replaces the last one, and restarts the daemon.
configure() { write_drop_in "$@" && guest systemctl restart barostat; }
write_drop_in() {
  printf '%s\n' "$@" | guest 'mkdir -p /etc/barostat/conf.d && cat >/etc/barostat/conf.d/lab.conf'
}
# unit_property NAME
unit_property() { guest "systemctl show barostat --value -p $1"; }
restarted_since() { # PID
  [[ $(unit_property MainPID) != @(0|"$1") && $(unit_property ActiveState) == active ]]
}
# journal [JOURNALCTL_ARGUMENT...]: the unit's entries since the scenario, or its run, began.
journal() { guest "journalctl -q -u barostat --after-cursor '$journal_cursor' -o short-precise $*"; }
skip_journal() { journal_cursor=$(guest 'journalctl -n 0 --show-cursor' | sed -n 's/^-- cursor: //p'); }
scrape() { curl -fsS --max-time 20 http://$NODE_ADDRESS:9746/metrics; }

install_package() {
  guest 'dpkg -i /root/barostat.deb && cp /usr/share/barostat/barostat.conf /etc/barostat/'
  guest '[ ! -f /root/barostat ] || { install /root/barostat /usr/bin/ && systemctl restart barostat; }'
}

# For tests/node/run

deliver() { # DEB BINARY, of which one may be empty
  if [[ $1 ]]; then
    cp "$1" "$LAB/barostat.deb"
    dpkg-deb --fsys-tarfile "$1" | tar -xO ./usr/bin/barostat >"$LAB/barostat"
    chmod +x "$LAB/barostat"
    put "$1" /root/barostat.deb
    guest rm -f /root/barostat
  fi
  if [[ $2 ]]; then
    strip -o "$LAB/barostat" "$2"
    put "$LAB/barostat" /root/barostat
  fi
  rm -f "$CONTROL_PLANE/set-up"
  install_package >/dev/null
}

begin_scenario() {
  skip_journal
  guest test -f /usr/bin/barostat || install_package
  guest 'systemctl stop barostat; rm -rf /etc/barostat/conf.d/* /run/barostat /var/lib/barostat'
  delete_workloads >/dev/null
  admin clear --node $NODE >/dev/null
  [[ -f $CONTROL_PLANE/set-up ]] || set_up_cluster >/dev/null
  await 120 untainted
  guest systemctl start barostat
  step "the scenario begins"
}

end_scenario() {
  local status=$? command
  trap - ERR
  set +e
  if ((status != 0)) && [[ ${journal_cursor:-} ]]; then
    node '{taints: .spec.taints, conditions: .status.conditions}'
    journal -n 200
  fi
  for command in "${deferred[@]}"; do
    (eval "$command") || { echo "FAILED to clean up: $command" && status=1; }
  done
  exit $status
}

trap '((BASH_SUBSHELL)) || echo "FAILED: ${BASH_SOURCE[0]:-}:$LINENO: $BASH_COMMAND" >&2' ERR
trap end_scenario EXIT
