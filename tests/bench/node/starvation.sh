# shellcheck shell=bash
# Seconds with MemAvailable under 50 MiB while a pod leaks, for each guard on its defaults.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

leak_ended() { pod_gone leak || [[ $(pod leak '.status.phase == "Failed" or
  any(.status.containerStatuses[]?; .restartCount > 0 or .state.terminated)') == true ]]; }

# measure GUARD MIB_PER_SECOND RUN: appends the seconds to $RESULTS/GUARD-RATE.seconds.
measure() {
  local log=$RESULTS/$1-$2-$3.log
  await 60 pod_running db
  await 60 pod_running idle
  start_memory_log 20
  start_leak "$2"
  await 400 leak_ended
  kubectl delete pod leak --ignore-not-found --timeout 300s
  memory_log >"$log"
  # Up to the first recovery: a guard that knows nothing of pods sees the leak come back.
  awk '$2 < 150 * 1024 {fell = 1} fell && $2 > 250 * 1024 {exit}
    NR > 1 && last_kib < 50 * 1024 {starved += $1 - last} {last = $1; last_kib = $2}
    END {if (NR < 2) exit 1; printf "%.2f\n", starved}' "$log" | tee -a "$RESULTS/$1-$2.seconds"
}

measure_all() { # GUARD
  local rate run
  for rate in 20 100; do
    for run in 1 2 3; do measure "$1" $rate $run; done
  done
}

mean() { awk '{sum += $1} END {printf "%.2f", sum / NR}' "$RESULTS/$1.seconds"; }

rm -f "$RESULTS"/*.seconds
start_bystanders
measure_all barostat

guest systemctl stop barostat
admin clear --node "$NODE"
defer guest systemctl stop earlyoom
guest systemctl start earlyoom
measure_all earlyoom

guest systemctl stop earlyoom
measure kubelet 20 1
echo "RESULT seconds under 50 MiB at 20 MiB/s, the kubelet alone: $(mean kubelet-20)"

missed=0
for rate in 20 100; do
  awk -v rate=$rate -v ours="$(mean barostat-$rate)" -v theirs="$(mean earlyoom-$rate)" 'BEGIN {
    printf "RESULT seconds under 50 MiB at %s MiB/s, mean of 3: barostat %s, earlyoom %s: %s\n",
      rate, ours, theirs, ours <= theirs ? "met" : "MISSED"
    exit ours > theirs }' || missed=1
done
expect_equal $missed 0
