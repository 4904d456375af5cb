apiVersion: v1
kind: Node
metadata:
  name: edge
  annotations:
    barostat/summary: '{"state":"stopped","version":"0.2.0","mode":"evict","route":"standard-no-kubelet","boot":"00000000-0000-4000-8000-000000000001","settingsRefused":true,"lastAction":{"time":"2027-01-01T04:13:19Z","target":"default/batch","method":"evict","outcome":"evicted"}}'
status:
  nodeInfo:
    bootID: "00000000-0000-4000-8000-000000000001"
  conditions:
  - type: BarostatMemoryPressure
    status: "False"
    reason: BarostatMemorySufficient
    message: no memory threshold is met
    lastHeartbeatTime: "2027-01-01T04:13:19Z"
    lastTransitionTime: "2027-01-01T04:13:19Z"
  - type: BarostatDiskPressure
    status: "False"
    reason: BarostatDiskSufficient
    message: no disk threshold is met
    lastHeartbeatTime: "2027-01-01T04:13:12Z"
    lastTransitionTime: "2027-01-01T04:13:12Z"
  - type: BarostatPIDPressure
    status: "False"
    reason: BarostatPIDsSufficient
    message: no PID threshold is met
    lastHeartbeatTime: "2027-01-01T04:13:12Z"
    lastTransitionTime: "2027-01-01T04:13:12Z"
  - type: BarostatNetworkUnavailable
    status: "True"
    reason: BarostatCNIPluginMissing
    message: "./etc/cni/net.d/10-test.conflist needs the plugin \"bridge\", which is not in ./opt/cni/bin"
    lastHeartbeatTime: "2027-01-01T04:13:24Z"
    lastTransitionTime: "2027-01-01T04:13:24Z"
  - type: MemoryPressure
    status: "False"
    reason: BarostatCleared
    message: barostat has cleared it
    lastHeartbeatTime: "2027-01-01T04:13:19Z"
    lastTransitionTime: "2027-01-01T04:13:19Z"
  - type: NetworkUnavailable
    status: "True"
    reason: BarostatCNIPluginMissing
    message: "./etc/cni/net.d/10-test.conflist needs the plugin \"bridge\", which is not in ./opt/cni/bin"
    lastHeartbeatTime: "2027-01-01T04:13:24Z"
    lastTransitionTime: "2027-01-01T04:13:24Z"
spec:
  taints:
  - key: node.kubernetes.io/network-unavailable
    effect: NoSchedule
