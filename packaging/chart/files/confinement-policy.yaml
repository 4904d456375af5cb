# As `barostat setup --print` has it. A test keeps the two equal.
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - nodes
  matchConditions:
  - name: by-barostat
    expression: request.userInfo.username.startsWith('barostat:node:') || (request.?dryRun.orValue(false) && request.?name.orValue('') == 'barostat-policy-check')
  validations:
  - expression: request.operation == 'UPDATE' && request.userInfo.username == 'barostat:node:' + object.metadata.name
    message: barostat may change only its own Node
    reason: Forbidden
  - expression: object.spec.?taints.orValue([]).filter(t, !t.key.startsWith('barostat/')) == oldObject.spec.?taints.orValue([]).filter(t, !t.key.startsWith('barostat/'))
    message: barostat may change only barostat/ taints
    reason: Forbidden
  - expression: dyn(object.spec).all(k, k == 'taints' || (k in dyn(oldObject.spec) && dyn(object.spec)[k] == dyn(oldObject.spec)[k])) && dyn(oldObject.spec).all(k, k == 'taints' || k in dyn(object.spec))
    message: barostat may change nothing in a Node's spec but taints
    reason: Forbidden
  - expression: dyn(object.metadata).all(k, k == 'managedFields' || (k in dyn(oldObject.metadata) && dyn(object.metadata)[k] == dyn(oldObject.metadata)[k])) && dyn(oldObject.metadata).all(k, k == 'managedFields' || k in dyn(object.metadata))
    message: barostat may not change a Node's metadata
    reason: Forbidden
