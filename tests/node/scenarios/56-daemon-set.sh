# shellcheck shell=bash
# With no package installed, the chart's DaemonSet taints for a leak and ends it alone, by the last
# resort too. It ends a host service that leaks, and a pod that fills a volume. A service that is
# installed beside it does not act.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

pod_journal() { guest "cat /var/log/pods/kube-system_barostat-*/barostat/*.log"; }
pod_victims() { pod_journal | sed -nE 's/.*: (evicted|killed) pod default\/([a-z0-9-]+).*/\2/p' | sort -u | xargs; }
# Later scenarios look for what a package leaves behind.
images() { guest ctr -n k8s.io images ls -q; }
remove_image() { guest "ctr -n k8s.io images rm --sync $(images | grep -vxF "$images_before" | xargs)"; }
images_before=$(images)

guest dpkg --purge barostat
admin setup --remove && rm -f "$CONTROL_PLANE/set-up"
version=$(sed -n 's/^version: //p' "$TOP/packaging/chart/Chart.yaml")
put "${XDG_CACHE_HOME:-$HOME/.cache}/barostat/image.oci.tar" /var/tmp/image.tar
defer remove_image
guest "ctr -n k8s.io images import --base-name docker.io/lab/barostat /var/tmp/image.tar && rm /var/tmp/image.tar"
defer helm uninstall barostat --wait
helm install barostat "$TOP/packaging/chart" -f - <<YAML
daemonSet: {enabled: true, image: "lab/barostat:$version", imagePullPolicy: Never, args: ["--metrics-address=:9746"]}
settings: {all.conf: "eviction-hard = memory.available<150Mi\nthreshold-trial-period = 0s"}
YAML
await 180 prints '^edge-1 +running .* standard-held +150Mi ' admin nodes
begin_troubles

step "a slow leak is evicted"
start_leak 5
await 240 has_taint node.kubernetes.io/memory-pressure
await 180 pod_gone leak
await 180 untainted
step "a fast one is killed"
start_leak 300
await 180 pod_gone leak
expect kills_reach 1
await 180 untainted

step "a host service leaks"
start_service service
tell service 'leave 300 150' 'take 4000 30'
await 120 prints 'killed process "hog" .* of service\.service' pod_journal
await 180 untainted

step "a pod fills a volume"
guard_disk_by_default
leave_disk_mib $(($(disk_percent_mib 23) + 300))
defer guest rm -rf /opt/store
create "{apiVersion: v1, kind: Pod, metadata: {name: store}, spec: {nodeName: $NODE,
  automountServiceAccountToken: false, volumes: [{name: data, hostPath: {path: /opt/store, type: DirectoryOrCreate}}],
  containers: [{name: main, image: 'lab/tools:1', imagePullPolicy: Never,
    command: [hog, fill, /data/table, '100000', '3', '2'], volumeMounts: [{name: data, mountPath: /data}]}]}}"
await 400 prints 'evicted pod default/store .*/opt/store' pod_journal
expect_kubelet_evicted_nobody

pod_journal | grep -E 'evict|kill|warning' | cut -c1-300
expect_equal "$(pod_victims)" 'leak store'
expect not prints '^barostat_signal_state.*state="unknown"\} 1' scrape
expect_equal "$(oom_kills)" "$oom_kills_before"
expect_unharmed db idle
expect_always_ready
admin nodes "$NODE" || true

step "a second barostat"
defer guest dpkg --purge barostat
for _ in first again; do
  skip_journal
  install_package || true
  await 60 prints 'another barostat is already running' journal
  expect not prints '^active$' unit_property ActiveState
  guest dpkg --remove barostat
done
