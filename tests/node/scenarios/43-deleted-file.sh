# shellcheck shell=bash
# A deleted file that a pod goes on writing costs only that pod, in an emptyDir and in its layer.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

guard_disk_by_default
start_bystanders
leave_disk_mib $(($(disk_percent_mib 23) + 350))
for file in /scratch/file /file; do
  start_pod hog '{limits: {cpu: 500m, memory: 200Mi}}' fill $file 100000 5 2
  await 120 pod_running hog
  await 60 guest "rm /proc/\$(busybox pidof hog | xargs -n 1 | sort -n | tail -n 1)/root$file 2>/dev/null"
  step "$file is deleted"
  await 240 pod_gone hog
  await 120 untainted
done
expect_only_victim hog
expect_equal "$(evictions 'method="evict",qos="Guaranteed",resource="disk"')" 2
expect_kubelet_evicted_nobody
