apiVersion: v1
kind: Node
metadata:
  name: edge
  annotations: {barostat/mode: taint}
spec:
  taints: [{key: example.com/foreign, effect: NoSchedule}]
status:
  conditions:
  - {type: Ready, status: "True"}
  - {type: NetworkUnavailable, status: "False", reason: CalicoIsUp, message: Calico is running on this node}
