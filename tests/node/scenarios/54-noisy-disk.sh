# shellcheck shell=bash
# On a slow disk, a buffered writer and a direct writer are each named while pods start. A quiet
# pod that waits in fsync beside them is not, and an image that is unpacked blames no pod.
# shellcheck source=tests/node/findings.sh
source "$TOP/tests/node/findings.sh"
is_cgroup_v2 || skip "cgroup v1 has neither io.pressure nor io.stat"

# The runtime waits for the disk only while it has work.
start_pods_without_end() {
  while :; do
    start_pod passing '{}' idle && kubectl wait --timeout 300s --for condition=Ready pod/passing
    end_pod passing
  done &>/dev/null &
  passing=$!
  defer end_job $passing
}

# A small file that unpacks to 400 MiB.
make_large_image() {
  local work=$LAB/large-image
  mkdir -p "$work" && defer rm -rf "$work"
  truncate -s 400M "$work/zeros" && tar -C "$work" -cf "$work/layer.tar" zeros
  echo "{\"architecture\": \"amd64\", \"os\": \"linux\", \"rootfs\": {\"type\": \"layers\",
    \"diff_ids\": [\"sha256:$(sha256sum <"$work/layer.tar" | cut -c1-64)\"]}}" >"$work/config.json"
  gzip -f "$work/layer.tar"
  echo '[{"Config": "config.json", "RepoTags": ["lab/large:1"], "Layers": ["layer.tar.gz"]}]' >"$work/manifest.json"
  tar -C "$work" -cf "$work/large.tar" manifest.json config.json layer.tar.gz
  put "$work/large.tar" /run/large.tar
  defer guest 'rm /run/large.tar; ctr -n k8s.io images rm --sync docker.io/lab/large:1'
}

begin_troubles
make_large_image
start_pod quiet '{}' sync /scratch/file 0.2
await 120 pod_running quiet
begin_run
throttle_disk 3000000

step "an image alone"
guest 'ctr -n k8s.io images import /run/large.tar' &
import=$!
expect_named io containerd.service
wait $import
expect not prints '; pod |, and pod ' told_findings
await 300 no_finding

for kind in buffered direct; do
  step "a $kind writer"
  start_pod $kind '{}' write /scratch/file 200 $kind
  await 300 pod_running $kind
  start_pods_without_end
  expect_named io "default/$kind"
  guest barostat top --resource io
  expect_equal "$(guest barostat top --resource io -o json | jq -r '.consumers[0].name')" "default/$kind"
  guest "cd /sys/fs/cgroup; grep -H some kubepods.slice/*/*$(pod quiet '.metadata.uid' | tr - _).slice/io.pressure"
  end_job "$passing"
  end_pod $kind
  kubectl delete pod passing --ignore-not-found
  await 300 no_finding
done
told_findings
expect not prints 'default/(quiet|passing|db|idle)' told_findings
expect_unharmed quiet
expect_node_untouched
