# shellcheck shell=bash
# With no PID left for a fork or a thread, and no API server, the last resort still works.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

# The kernel hands out no PID under 300 once they have wrapped, so forks fail with some available.
make_pids_scarce
configure 'eviction-hard = pid.available<25%' 'threshold-trial-period = 0s'
start_bystanders
start_pod hog '{}' threads 100000 1000 15
await 120 pod_running hog
uid=$(pod hog .metadata.uid)
stop_api

step "holding barostat still until the PIDs are gone"
pid=$(unit_property MainPID)
cgroup="/sys/fs/cgroup$(if on_cgroup_v1; then echo /pids; fi)/kubepods.slice/*/*${uid//-/_}.slice"
# The shell can fork no more by then, so it uses only built-ins. The count stands still at the end.
guest "exec {nap}<> <(:); pids=\$(echo $cgroup/pids.current); count=0 last=-1
  until ((count > 1000 || SECONDS > 90)); do read -rt 0.2 -u \$nap; read -r count <\$pids; done
  kill -STOP $pid
  until ((count == last)); do last=\$count; read -rt 1 -u \$nap; read -r count <\$pids; done
  read -r load </proc/loadavg; echo \"the pod has \$count threads; loadavg: \$load\"
  kill -CONT $pid; ((count > 3300))"
await 60 kills_reach 1
expect_equal "$(unit_property MainPID)" "$pid"

start_api
await 180 pod_gone hog
expect_only_victim hog
