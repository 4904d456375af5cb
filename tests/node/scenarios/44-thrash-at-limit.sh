# shellcheck shell=bash
# A pod that thrashes at its own memory limit is named, and is no shortage of the node's.
# shellcheck source=tests/node/own_limit.sh
source "$TOP/tests/node/own_limit.sh"

start_bystanders
watch_node
start_pod thrash '{requests: {memory: 1Mi}, limits: {memory: 40Mi}}' thrash /scratch/file 150
await 240 prints '^pass' pod_log thrash
holds 25 pod_running thrash
guest cat /proc/pressure/memory
if is_cgroup_v2; then
  await 60 prints 'container main of pod default/thrash is thrashing at its memory limit of 40Mi' \
    events_on Pod thrash Thrashing
  expect prints 'default/thrash .*THRASHING' guest barostat top
  expect prints 'Own limit: .*default/thrash is thrashing' guest barostat status
  expect_equal "$(journal | grep -c 'is thrashing')" 1
  journal | grep 'is thrashing'
fi
expect_only_victim ''
expect_always '.taints == []'
