# shellcheck shell=bash
# The kernel kills a container three times, a Job's only pod, a child in a container that lives on,
# and a host service. Each kill is counted once, and told with its container and its limit.
# shellcheck source=tests/node/own_limit.sh
source "$TOP/tests/node/own_limit.sh"

begin_troubles
begin_run
expect_equal "$(counted_kills)" '0 0 0'

step "a container beside a sidecar"
SIDECAR=true start_app app 60
expect_equal "$(in_top "$app" '"\(.limit) \(.oomKills)"')" "$((60 << 20)) 0"
for run in 1 2 3; do
  await 120 said "$app" started $run
  tell "$app" 'take 100 3'
  await 90 prints "^$run 0 0\$" counted_kills
done
await 30 prints '^3$' kill_incident Deployment/app .count
guest "barostat top && barostat incidents && barostat incidents $(kill_incident Deployment/app .id)"
expect_equal "$(kill_incident Deployment/app '"\(.condition) \(.cause) \(.container) \(.limit) \(.scope)"')" \
  "OOMKill default/$app main $((60 << 20)) limit"
expect test "$(kill_incident Deployment/app '.samples | length')" -ge 5
expect_equal "$(in_top "$app" .oomKills)" 3
expect prints "container main of pod default/$app, because it met its memory limit of 60Mi. Its use before" \
  events_on Deployment app OOMKilled
expect test "$(events_on Deployment app OOMKilled | wc -l)" -le 2
kubectl delete deployment app

step "a Job's pod, whose cgroup goes with it"
create "{apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {backoffLimit: 0, template: {spec: {
  restartPolicy: Never, automountServiceAccountToken: false, containers: [{name: work, image: 'lab/tools:1',
  imagePullPolicy: Never, command: [hog, memory, '100', '100'], resources: {limits: {memory: 30Mi}}}]}}}}"
await 120 prints 'container work of pod default/job-.* limit of 30Mi' events_on Job job OOMKilled
expect_equal "$(counted_kills)" '4 0 0'

step "a child"
! is_cgroup_v2 || configure_kubelet 'singleProcessOOMKill: true'
create "{apiVersion: v1, kind: Pod, metadata: {name: parent}, spec: {nodeName: $NODE,
  automountServiceAccountToken: false, terminationGracePeriodSeconds: 1, containers: [{name: shell,
  image: 'lab/tools:1', imagePullPolicy: Never, resources: {limits: {memory: 40Mi}},
  command: [busybox, sh, -c, 'hog memory 100 10; hog idle']}]}}"
await 180 prints 'container shell of pod default/parent.* limit of 40Mi' events_on Pod parent OOMKilled
expect_unharmed parent

step "a host service"
guest 'systemd-run -q --collect --unit greedy -p MemoryMax=30M -p MemorySwapMax=0 hog memory 100 20'
await 60 prints '^6 0 0$' counted_kills
holds 15 prints '^6 0 0$' counted_kills
journal | grep 'OOM killer'
expect_equal "$(guest barostat incidents -o json | jq -c '[.incidents[].count]')" '[3,1,1,1]'
expect_node_untouched
