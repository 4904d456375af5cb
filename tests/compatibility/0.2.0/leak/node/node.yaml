apiVersion: v1
kind: Node
metadata:
  name: edge
  annotations:
    barostat/summary: '{"state":"stopped","version":"0.2.0","mode":"evict","route":"standard-no-kubelet","boot":"00000000-0000-4000-8000-000000000001"}'
status:
  nodeInfo:
    bootID: "00000000-0000-4000-8000-000000000001"
  conditions:
  - type: BarostatMemoryPressure
    status: "False"
    reason: BarostatMemorySufficient
    message: no memory threshold is met
    lastHeartbeatTime: "2027-01-01T04:12:37Z"
    lastTransitionTime: "2027-01-01T04:12:37Z"
  - type: BarostatDiskPressure
    status: "False"
    reason: BarostatDiskSufficient
    message: no disk threshold is met
    lastHeartbeatTime: "2027-01-01T04:12:37Z"
    lastTransitionTime: "2027-01-01T04:12:37Z"
  - type: BarostatPIDPressure
    status: "False"
    reason: BarostatPIDsSufficient
    message: no PID threshold is met
    lastHeartbeatTime: "2027-01-01T04:12:37Z"
    lastTransitionTime: "2027-01-01T04:12:37Z"
  - type: BarostatNetworkUnavailable
    status: "False"
    reason: BarostatCNIReady
    message: the CNI config and its plugins are in place
    lastHeartbeatTime: "2027-01-01T04:12:37Z"
    lastTransitionTime: "2027-01-01T04:12:37Z"
