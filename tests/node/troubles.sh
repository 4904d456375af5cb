# shellcheck shell=bash
# Troubles that unfold step by step beside db and idle. Their pods and host services run `hog obey`,
# and do nothing until they are told to; so a restarted container or a new replica is harmless.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

# The packaged defaults.
declare -rx THRESHOLD_MIB=100 FLOOR_MIB=50
readonly ORDERS=/run/orders
[[ ${RUNS:=3} =~ ^[1-9][0-9]*$ ]] || fail "RUNS is '$RUNS'; give a number from 1 up"

# Workloads

# pod_spec APP RESOURCES_YAML [SPEC_FIELD...]: `metadata` and `spec`, for a pod or a template.
# With SIDECAR set, it has a second container, which rests.
pod_spec() {
  local field fields='' sidecar='' image='image: "lab/tools:1", imagePullPolicy: Never'
  for field in "${@:3}"; do fields+="$field, "; done
  [[ ! ${SIDECAR:-} ]] || sidecar="{name: sidecar, $image}"
  echo "metadata: {name: $1, labels: {app: $1}}, spec: {$fields automountServiceAccountToken: false,
    volumes: [{name: orders, hostPath: {path: $ORDERS}}],
    containers: [{name: main, $image, command: [hog, obey, $ORDERS], resources: $2,
      volumeMounts: [{name: orders, mountPath: $ORDERS}]}, $sidecar]}"
}

# create_pod NAME RESOURCES_YAML [SPEC_FIELD...]: bound to the node, so that no taint holds it up.
create_pod() {
  create "{apiVersion: v1, kind: Pod, $(pod_spec "$@" "nodeName: $NODE")}"
}

# create_deployment NAME REPLICAS RESOURCES_YAML: its pods go through the scheduler.
create_deployment() {
  create "{apiVersion: apps/v1, kind: Deployment, metadata: {name: $1},
    spec: {replicas: $2, selector: {matchLabels: {app: $1}}, template: {$(pod_spec "$1" "$3")}}}"
}

# start_service NAME [PROPERTY=VALUE...]
start_service() { start_host_hog "$@" obey $ORDERS "$1" && await 30 said "$1" started; }

await_pods() { # NAME...: until they take orders.
  local name
  for name in "$@"; do
    await 120 pod_running "$name"
    await 30 said "$name" started
  done
}

# has_pods APP COUNT
has_pods() { (($(pods_of "$1" | wc -l) == $2)); }
# has_replaced APP POD
has_replaced() { [[ $(pods_of "$1") != @(''|*"$2"*) ]]; }

# tell NAME ORDER...: returns at once. The orders are in hog's usage.
tell() { guest "[ -p $ORDERS/$1.orders ] && printf '%s\n' $(printf "'%s' " "${@:2}") 1<>$ORDERS/$1.orders"; }
# said NAME EVENT [TIMES]
said() { guest "[ \"\$(grep -sc ' $2\$' $ORDERS/$1.log)\" -ge ${3:-1} ] 2>/dev/null"; }
# said_at NAME EVENT: when it last did, in Unix seconds by the guest's clock.
said_at() { guest "awk '\$2 == \"$2\" {at = \$1} END {print at; exit !at}' $ORDERS/$1.log"; }

# The PIDs of a pod's sandbox and sidecar, which both run `hog idle`. Needs no API server.
resting_pids() { # POD_UID
  guest "for pid in \$(pgrep -xf 'hog idle'); do ! grep -q ${1//-/_} /proc/\$pid/cgroup || echo \$pid; done" | xargs
}

# Runs

begin_troubles() {
  defer guest rm -rf $ORDERS
  defer delete_workloads
  guest "rm -rf $ORDERS && mkdir $ORDERS"
  start_bystanders
  watch_node
}

# barostat starts afresh, so that no taint, back-off or verdict is left over from the run before,
# and its journal and counters tell of this run alone.
begin_run() {
  guest 'systemctl stop barostat && rm -rf /run/barostat'
  admin clear --node "$NODE" >/dev/null
  await 60 untainted
  skip_journal
  guest systemctl start barostat
  start_memory_log
}

# settle POD...: barostat finds them running, so what they take next is not forgiven as their start.
settle() {
  local name
  for name in "$@"; do
    tell "$name" 'take 3 100' 'say settled'
    await 30 said "$name" settled
  done
  begin_run
}

# end_run LABEL: what must be true after any trouble.
end_run() {
  step "$1: $(lowest_mib) MiB were left at the worst"
  show_decisions
  expect_equal "$(oom_kills)" "$oom_kills_before"
  expect_always_ready
}

# in_each_run FUNCTION: it is given the run's number, and removes the workloads that it made.
in_each_run() {
  local run
  begin_troubles
  for ((run = 1; run <= RUNS; run++)); do
    begin_run
    "$1" $run
    end_run "run $run"
  done
}

restore_idle() {
  [[ " $(victims) " == *' idle '* ]] || { expect_unharmed idle && return; }
  kubectl delete pod idle --ignore-not-found
  start_idle
  await 120 pod_running idle
}

# Checks

# expect_victims EXTENDED_REGEX: of all their names, sorted, with a space between them.
expect_victims() { expect_match "$(victims)" "^($1)\$"; }
# expect_first_to_go POD: waits for the first victim, and until it has left.
expect_first_to_go() {
  await 150 prints '^[1-9]' evictions
  expect_victims "$1"
  await 60 pod_gone "$1"
}
host_kills() { scrape | awk '/^barostat_host_kills_total/ {n += $2; seen = 1} END {print seen ? n : -1}'; }
# expect_lowest_under MIB: the trouble went as deep as it was meant to.
expect_lowest_under() { expect test "$(lowest_mib)" -lt "$1"; }
# The floor is a little higher for a fast leak, and the log's samples can miss the lowest point.
expect_floor_reached() { expect_lowest_under $((FLOOR_MIB + 15)); }

# Nobody goes after the cause has: watches for longer than barostat waits under the threshold.
await_calm() { await 30 has_room && holds 4 has_room; }
has_room() { (($(available_mib) > THRESHOLD_MIB)); }

# difference A B, and at_most A B: of numbers with fractions. A missing one is a failure.
difference() { awk -v a="$1" -v b="$2" 'BEGIN {if (a == "" || b == "") exit 1; printf "%.1f\n", a - b}'; }
at_most() { awk -v a="$1" -v b="$2" 'BEGIN {exit !(a != "" && a + 0 <= b + 0)}'; }

# An ordinary pod starts, a little over its request, and takes the node under the threshold.
tip_over_with_newcomer() { # NAME
  create_pod "$1" '{requests: {memory: 50Mi}}'
  await_pods "$1"
  expect_victims ''
  expect has_room
  tell "$1" "leave $((THRESHOLD_MIB - 20)) 50"
}
