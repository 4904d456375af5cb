apiVersion: v1
kind: Node
metadata:
  name: edge
  annotations:
    barostat/mode: taint
    barostat/summary: '{"state":"stopped","version":"0.2.0","mode":"taint","route":"own-keys","lastAction":{"time":"2027-01-01T04:12:32Z","target":"default/web","method":"evict","outcome":"withheld"}}'
spec:
  taints:
  - key: example.com/foreign
    effect: NoSchedule
  - key: barostat/memory-pressure
    effect: NoSchedule
  - key: barostat/disk-pressure
    effect: NoSchedule
  - key: barostat/pid-pressure
    effect: NoSchedule
  - key: node.kubernetes.io/network-unavailable
    effect: NoSchedule
status:
  conditions:
  - type: Ready
    status: "True"
  - type: NetworkUnavailable
    status: "True"
    reason: BarostatCNIPluginMissing
    message: "./etc/cni/net.d/10-test.conflist needs the plugin \"bridge\", which is not in ./opt/cni/bin [before: CalicoIsUp: Calico is running on this node]"
    lastHeartbeatTime: "2027-01-01T04:12:32Z"
    lastTransitionTime: "2027-01-01T04:12:32Z"
  - type: BarostatMemoryPressure
    status: "True"
    reason: BarostatMemoryLow
    message: memory.available is 450Mi, under the hard threshold of 500Mi [own taint keys]
    lastHeartbeatTime: "2027-01-01T04:12:32Z"
    lastTransitionTime: "2027-01-01T04:12:29Z"
  - type: BarostatDiskPressure
    status: "True"
    reason: BarostatNodefsLow
    message: nodefs.available is 77.1Gi, under the hard threshold of 1Pi [own taint keys]
    lastHeartbeatTime: "2027-01-01T04:12:32Z"
    lastTransitionTime: "2027-01-01T04:12:29Z"
  - type: BarostatPIDPressure
    status: "True"
    reason: BarostatPIDsLow
    message: pid.available is 768, under the hard threshold of 3276 [own taint keys]
    lastHeartbeatTime: "2027-01-01T04:12:32Z"
    lastTransitionTime: "2027-01-01T04:12:29Z"
  - type: BarostatNetworkUnavailable
    status: "True"
    reason: BarostatCNIPluginMissing
    message: "./etc/cni/net.d/10-test.conflist needs the plugin \"bridge\", which is not in ./opt/cni/bin"
    lastHeartbeatTime: "2027-01-01T04:12:32Z"
    lastTransitionTime: "2027-01-01T04:12:32Z"
