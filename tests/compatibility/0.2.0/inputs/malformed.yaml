kind: Pod
metadata: {name: db, uid: uid-db}
spec: {containers: [{name: main}]}
---
kind: Pod
metadata: {name: broken}
spec: {containers: [{name: main, resources: {requests: {memory: plenty}}}]}
