# shellcheck shell=bash
# Real pressure from outside all pods, so that there is something to taint for and nothing to evict.
# KIND is memory, disk or pid.

declare -rA CONDITION=([memory]=MemoryPressure [disk]=DiskPressure [pid]=PIDPressure)
declare -rx NETWORK_TAINT=node.kubernetes.io/network-unavailable

# For `configure`: thresholds that are met while the node is still comfortable.
declare -rx HIGH_THRESHOLDS='eviction-pressure-transition-period = 3s
eviction-hard = memory.available<350Mi,nodefs.available<30%,imagefs.available<30%,pid.available<40%'

# The negative OOMScoreAdjust keeps the last resort off the hogs, so that the pressure lasts.
press() { # KIND
  step "$1 pressure"
  case $1 in
  memory) start_host_hog memory-hog OOMScoreAdjust=-500 memory $(($(available_mib) - 250)) 200 ;;
  disk)
    defer relieve disk
    guest "fallocate -l $(($(guest 'stat -f -c "(%a - %b / 4) * %S" /'))) /var/filler"
    ;;
  pid)
    set_sysctl kernel.pid_max 1500
    start_host_hog pid-hog OOMScoreAdjust=-500 threads 850 400
    ;;
  esac
}

relieve() { # KIND
  if [[ $1 == disk ]]; then guest rm -f /var/filler; else stop_host_hog "$1-hog"; fi
}

remove_cni_plugin() { defer restore_cni_plugin && guest mv /usr/lib/cni/bridge /root/; }
restore_cni_plugin() { guest '[ ! -f /root/bridge ] || mv /root/bridge /usr/lib/cni/'; }

# Restarts barostat, kills it, and restarts the kubelet, giving each time to write to the Node.
restart_everything() {
  local before
  step "restarting barostat"
  guest systemctl restart barostat
  step "killing barostat"
  before=$(unit_property MainPID)
  guest systemctl kill -s KILL barostat
  await 60 restarted_since "$before"
  step "restarting the kubelet"
  guest systemctl restart kubelet
  # Two of its status updates. The first may say that it is not ready yet.
  holds 25 guest systemctl -q is-active kubelet
  await 60 lacks_taint node.kubernetes.io/not-ready
}

# expect_taints_follow_pressure PREFIX: all three come, and hold for a minute and through restarts.
expect_taints_follow_pressure() {
  local kind
  for kind in pid disk memory; do
    expect lacks_taint "$1/$kind-pressure"
    press $kind
    await 30 has_taint "$1/$kind-pressure"
    # A taint that barostat writes itself goes out before its condition.
    await 30 prints '^Barostat.*Low$' condition "Barostat${CONDITION[$kind]}" reason
  done

  watch_node
  step "holding for a minute"
  holds 60 has_taint "$1/memory-pressure"
  restart_everything
  for kind in pid disk memory; do expect_no_gap "$1/$kind-pressure"; done
  expect_always '.taints - ["node.kubernetes.io/not-ready"] | length == 3'
}

expect_taints_go_with_pressure() { # PREFIX
  local kind
  for kind in memory disk pid; do
    expect has_taint "$1/$kind-pressure"
    step "$kind relief"
    relieve $kind
    await 40 lacks_taint "$1/$kind-pressure"
  done
  expect untainted
}
