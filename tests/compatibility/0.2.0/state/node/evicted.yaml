# Pods that barostat evicted. Delete an entry to bring its pod back.
- namespace: default
  name: batch
  uid: uid-batch
