apiVersion: v1
kind: Node
metadata:
  name: solo
spec:
  taints:
    - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
