# The pods of pods.yaml, and batch. web and batch belong to Deployments.
metadata:
  name: web
  uid: uid-web
  labels: {pod-template-hash: 5d8f}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f, uid: uid-web-set, controller: true}]
spec: {containers: [{name: main, resources: {requests: {memory: 50Mi}}}]}
---
metadata:
  name: batch
  uid: uid-batch
  labels: {pod-template-hash: 7c4b}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: batch-7c4b, uid: uid-batch-set, controller: true}]
spec: {containers: [{name: main}]}
---
metadata: {name: cache, uid: uid-cache}
spec: {containers: [{name: main, resources: {requests: {memory: 80Mi}}}]}
---
metadata: {name: db, uid: uid-db}
spec:
  priority: 1000
  containers: [{name: main, resources: {limits: {cpu: 100m, memory: 250Mi}}}]
