# The keys of the ConfigMap kube-system/barostat. Each name ends in .conf, and they are read in order.
# With none, the chart makes no ConfigMap.
#   10-all.conf: |
#     mode = observe
#   20-edge.conf: |
#     nodes = pool=edge
#     eviction-hard = memory.available<500Mi
settings: {}

# The nodes that may write barostat/ taints. List every node on a cluster with no mutating admission
# policies, or if you use further taints.
nodes: []

# Only for hosts that take no package. The systemd service guards a node better.
daemonSet:
  enabled: false
  # Where you have pushed the image, with its tag or digest.
  image: ""
  imagePullPolicy: IfNotPresent
  imagePullSecrets: []
  nodeSelector: {kubernetes.io/os: linux}
  # More flags for `barostat run`.
  args: []
