apiVersion: v1
kind: Node
metadata:
  name: edge
  labels:
    kubernetes.io/hostname: edge
  annotations:
    barostat/summary: '{"state":"running","version":"0.2.0","mode":"evict","route":"standard-no-kubelet","lastAction":{"time":"2027-01-01T04:11:59Z","target":"default/web","method":"evict","outcome":"evicted"}}'
spec:
  taints:
  - key: barostat/low-memory
    effect: PreferNoSchedule
  - key: node.kubernetes.io/memory-pressure
    effect: NoSchedule
  - key: barostat/no-network
    effect: PreferNoSchedule
  - key: node.kubernetes.io/network-unavailable
    effect: NoSchedule
status:
  conditions:
  - type: Ready
    status: "True"
  - type: BarostatMemoryPressure
    status: "True"
    reason: BarostatMemoryLow
    message: memory.available is 300Mi, under the hard threshold of 400Mi
    lastHeartbeatTime: "2027-01-01T04:12:00Z"
    lastTransitionTime: "2027-01-01T04:11:56Z"
  - type: BarostatDiskPressure
    status: "False"
    reason: BarostatDiskSufficient
    message: no disk threshold is met
    lastHeartbeatTime: "2027-01-01T04:11:53Z"
    lastTransitionTime: "2027-01-01T04:11:53Z"
  - type: BarostatPIDPressure
    status: "False"
    reason: BarostatPIDsSufficient
    message: no PID threshold is met
    lastHeartbeatTime: "2027-01-01T04:11:53Z"
    lastTransitionTime: "2027-01-01T04:11:53Z"
  - type: BarostatNetworkUnavailable
    status: "True"
    reason: BarostatCNIPluginMissing
    message: "./etc/cni/net.d/10-test.conflist needs the plugin \"bridge\", which is not in ./opt/cni/bin or ./usr/lib/cni"
    lastHeartbeatTime: "2027-01-01T04:12:00Z"
    lastTransitionTime: "2027-01-01T04:12:00Z"
  - type: MemoryPressure
    status: "True"
    reason: BarostatMemoryLow
    message: memory.available is 300Mi, under the hard threshold of 400Mi
    lastHeartbeatTime: "2027-01-01T04:12:00Z"
    lastTransitionTime: "2027-01-01T04:11:56Z"
  - type: NetworkUnavailable
    status: "True"
    reason: BarostatCNIPluginMissing
    message: "./etc/cni/net.d/10-test.conflist needs the plugin \"bridge\", which is not in ./opt/cni/bin or ./usr/lib/cni"
    lastHeartbeatTime: "2027-01-01T04:12:00Z"
    lastTransitionTime: "2027-01-01T04:12:00Z"
