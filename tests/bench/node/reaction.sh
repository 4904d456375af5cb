# shellcheck shell=bash
# From crossing 250Mi to the taint in the API, for barostat and the kubelet in the same runs, each
# by its own measure of memory. The hog stops short of starving the node, which spares the kubelet.

threshold_kib=$((250 * 1024))
# last_above COLUMN LOG: the guest's time at the last sample before the crossing.
last_above() { awk -v column="$1" -v mark=$threshold_kib '$column < mark {print last; exit} {last = $1}' "$2"; }
first_seen() { jq -s "map(select(any(.taints[]; . == \"$1\")))[0].seen" "$NODE_LOG"; }
median() { sort -g | awk '{all[NR] = $1} END {print all[int((NR + 1) / 2)]}'; }

admin setup --taint-keys own
defer undo_setup
configure_kubelet 'evictionHard: {memory.available: 250Mi}' 'evictionPressureTransitionPeriod: 1s'
configure 'mode = taint' 'taint-keys = own' 'memory-stall-threshold = 0%'
await 60 prints '^barostat_taints_permitted 1' scrape
# A kubelet that has just restarted reports NotReady once.
holds 15 lacks_taint node.kubernetes.io/memory-pressure
await 60 untainted

: >"$RESULTS/reaction.tsv"
for run in 1 2 3 4 5; do
  watch_node
  start_memory_log 20
  offset=$(guest_clock_offset)
  # The kubelet's figure stands up to 150 MiB above MemAvailable.
  start_host_hog leak memory $(($(available_mib) - 70)) 20
  await 180 prints node.kubernetes.io/memory-pressure cat "$NODE_LOG"
  stop_host_hog leak
  memory_log >"$RESULTS/reaction-$run.log"
  echo "$(first_seen barostat/memory-pressure) $(last_above 2 "$RESULTS/reaction-$run.log")" \
    "$(first_seen node.kubernetes.io/memory-pressure) $(last_above 3 "$RESULTS/reaction-$run.log")" |
    awk -v offset="$offset" 'NF != 4 {exit 1} {printf "%.3f\t%.3f\n", $1 - $2 + offset, $3 - $4 + offset}' |
    tee -a "$RESULTS/reaction.tsv"
  await 120 untainted
done

ours=$(cut -f1 "$RESULTS/reaction.tsv" | median) theirs=$(cut -f2 "$RESULTS/reaction.tsv" | median)
awk -v ours="$ours" -v theirs="$theirs" 'BEGIN {
  met = ours > 0 && theirs / ours >= 25
  printf "RESULT crossing to taint, median of 5: barostat %s s, kubelet %s s, %.0f times sooner; target 25: %s\n",
    ours, theirs, theirs / ours, met ? "met" : "MISSED"
  exit !met }'
