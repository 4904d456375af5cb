apiVersion: v1
kind: Node
metadata:
  name: edge-1
  labels: {kubernetes.io/hostname: edge-1}
---
apiVersion: v1
kind: Node
metadata:
  name: edge-2
  labels: {kubernetes.io/hostname: edge-2}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {kubernetes.io/hostname: gpu-1, accelerator: nvidia}
spec:
  taints:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
