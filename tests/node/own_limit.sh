# shellcheck shell=bash
# Pods meet their own memory limits on a node with room, beside db and idle.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

is_cgroup_v2() { guest 'test -f /sys/fs/cgroup/cgroup.controllers'; }

# "LIMIT PODS NODE", from barostat_oom_kills_total.
counted_kills() {
  scrape | awk -F'[" ]' '/^barostat_oom_kills_total/ {n[$2] = $NF} END {print n["limit"], n["pods"], n["node"]}'
}
# events_on KIND NAME REASON: their messages.
events_on() {
  api "/api/v1/namespaces/default/events?fieldSelector=involvedObject.kind=$1,involvedObject.name=$2,reason=$3" |
    jq -r '.items[] | select(.source.component == "barostat").message'
}
# kill_incident WORKLOAD JQ_FILTER
kill_incident() {
  guest barostat incidents -o json | jq -r ".incidents[] | select(.workload == \"default/$1\") | $2"
}
# in_top POD JQ_FILTER
in_top() { guest barostat top -o json | jq -r ".consumers[] | select(.name == \"default/$1\") | $2"; }

# start_app NAME LIMIT_MIB: a Deployment of one pod that takes orders. Sets `app` to the pod's name.
start_app() {
  create_deployment "$1" 1 "{requests: {memory: 10Mi}, limits: {memory: $2Mi}}"
  await 60 has_pods "$1" 1
  app=$(pods_of "$1")
  await_pods "$app"
}

expect_node_untouched() {
  expect_always '.taints == []'
  expect_always_ready
  expect_unharmed db idle
  expect_equal "$(evictions)" 0
}
