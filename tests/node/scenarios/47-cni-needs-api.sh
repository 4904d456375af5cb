# shellcheck shell=bash
# With the API server down and a CNI that needs it, a killed leak keeps its sandbox, and so is back
# as soon as a container that the kernel killed at its own limit.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

readonly PLUGIN=/usr/lib/cni/bridge
# The kubelet looks once a second, and after a shortage it reads runc from the disk again.
# One more round of its back-off would take 10 s.
readonly ALLOWANCE_SECONDS=4

make_cni_need_api() {
  defer guest "mv $PLUGIN.real $PLUGIN"
  # By a rename, because the runtime may be running the plugin just now.
  guest "cp -p $PLUGIN $PLUGIN.real && cat >$PLUGIN.new && chmod +x $PLUGIN.new && mv $PLUGIN.new $PLUGIN" <<SCRIPT
#!/bin/sh
if [ "\$CNI_COMMAND" = ADD ] &&
  ! curl -fs -m 10 -o /dev/null --cacert /etc/kubernetes/ca.crt https://192.168.77.1:16443/readyz; then
  echo '{"cniVersion": "1.0.0", "code": 11, "msg": "the API server does not answer"}'
  exit 1
fi
exec $PLUGIN.real
SCRIPT
}

# From the last MiB that its first container took to the start of its second.
seconds_down() { difference "$(said_at "$1" started)" "$(said_at "$1" grew)"; }

begin_troubles
make_cni_need_api
create_pod reference '{limits: {memory: 40Mi}}'
create_pod leak '{requests: {memory: 50Mi}}'
await_pods reference leak
uid=$(pod leak .metadata.uid)
sandbox=$(resting_pids "$uid")
expect_match "$sandbox" '^[0-9]+$'
start_memory_log
expect_always_ready
stop_watching_node
stop_api
expect prints 'does not answer' guest "CNI_COMMAND=ADD $PLUGIN </dev/null"

tell reference 'take 4000 30'
await 60 said reference started 2
after_kernel=$(seconds_down reference)
step "back $after_kernel s after the kernel's kill"
expect test "$(oom_kills)" -gt "$oom_kills_before"
oom_kills_before=$(oom_kills)

tell leak 'leave 250 150' 'take 4000 30'
await 60 kills_reach 1
await 60 said leak started 2
after_barostat=$(seconds_down leak)
step "back $after_barostat s after barostat's kill, and $after_kernel s after the kernel's"
step "$(lowest_mib) MiB were left at the worst"
expect_equal "$(resting_pids "$uid")" "$sandbox"
expect at_most "$(difference "$after_barostat" "$after_kernel")" $ALLOWANCE_SECONDS

start_api
expect_only_victim leak
