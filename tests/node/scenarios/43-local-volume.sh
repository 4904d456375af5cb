# shellcheck shell=bash
# A StatefulSet fills a local volume for three minutes, just after a larger file was put on the host.
# It is the first pod in `top`, then evicted alone, and the kubelet, on its defaults, evicts nobody.
# barostat has no setting either. The taint keeps its replacement away, after a restart too, until
# there is room.
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

readonly VOLUME=/opt/volumes/store

top_of_disk() {
  guest barostat top --resource disk -o json | jq -r "first(.consumers[] | select(.kind == \"pod\")) | $1"
}
remove_volume() {
  kubectl delete statefulset store --cascade=foreground
  kubectl delete pvc --all
  kubectl delete pv store
  guest rm -rf $VOLUME
}

guard_disk_by_default
start_bystanders
leave_disk_mib $(($(disk_percent_mib 23) + 600))
guest mkdir -p $VOLUME
defer remove_volume
create "{apiVersion: v1, kind: PersistentVolume, metadata: {name: store}, spec: {
  capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: local, local: {path: $VOLUME},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [
    {key: kubernetes.io/hostname, operator: In, values: [$NODE]}]}]}}}}"
create "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: store}, spec: {
  serviceName: store, selector: {matchLabels: {app: store}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce],
    storageClassName: local, resources: {requests: {storage: 1Gi}}}}],
  template: {metadata: {labels: {app: store}}, spec: {automountServiceAccountToken: false,
    containers: [{name: main, image: 'lab/tools:1', imagePullPolicy: Never,
      command: [hog, fill, /data/table, '100000', '3', '2'],
      resources: {limits: {cpu: 300m, memory: 100Mi}}, volumeMounts: [{name: data, mountPath: /data}]}]}}}}"
watch_node

await 300 prints '^true$' top_of_disk '.usage - .usual > 300 * 1024 * 1024'
step "it is the first pod, with $(disk_free_mib) MiB free"
expect_always '.taints == []'
stop_watching_node
guest 'barostat top --resource disk; barostat rank --resource disk'
expect_equal "$(top_of_disk '"\(.name) \(.owner) \(.volumes[0].path)"')" \
  "default/store-0 StatefulSet/store $VOLUME"

await 400 prints "evicted pod default/store-0 .*$VOLUME.*The data stays" journal
await 5 replay_agrees
await 90 prints "evicting nothing because .* the folder $VOLUME" journal
guest systemctl restart barostat
step "restarted; past the transition period"
holds 75 has_taint node.kubernetes.io/disk-pressure
expect_only_victim store-0
expect_equal "$(journal | grep -c 'evicted pod')" 1
expect_kubelet_evicted_nobody
expect guest test -s $VOLUME/table
kubectl scale statefulset store --replicas 0
guest rm $VOLUME/table
await 120 untainted
