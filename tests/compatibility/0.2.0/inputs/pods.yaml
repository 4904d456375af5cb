metadata: {name: web, uid: uid-web}
spec: {containers: [{name: main, resources: {requests: {memory: 50Mi}}}]}
---
metadata: {name: cache, uid: uid-cache}
spec: {containers: [{name: main, resources: {requests: {memory: 80Mi}}}]}
---
metadata: {name: db, uid: uid-db}
spec:
  priority: 1000
  containers: [{name: main, resources: {limits: {cpu: 100m, memory: 250Mi}}}]
