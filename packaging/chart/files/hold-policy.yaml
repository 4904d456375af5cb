# As `barostat setup --print` has it. A test keeps the two equal.
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - nodes/status
  matchConditions:
  - name: raised-by-barostat
    expression: has(object.status.conditions) && object.status.conditions.exists(c, c.status == 'True' && has(c.reason) && c.reason.startsWith('Barostat') || c.status == 'True' && c.type.startsWith('Barostat'))
  variables:
  - name: types
    expression: object.status.conditions.map(c, c.type)
  - name: memory
    expression: object.status.conditions.filter(c, c.type == 'MemoryPressure')[0]
  - name: memoryOurs
    expression: object.status.conditions.filter(c, c.type == 'BarostatMemoryPressure')[0]
  - name: memoryHeartbeat
    expression: 'has(variables.memory.lastHeartbeatTime) && variables.memory.lastHeartbeatTime != null ? string(variables.memory.lastHeartbeatTime) : '''''
  - name: disk
    expression: object.status.conditions.filter(c, c.type == 'DiskPressure')[0]
  - name: diskOurs
    expression: object.status.conditions.filter(c, c.type == 'BarostatDiskPressure')[0]
  - name: diskHeartbeat
    expression: 'has(variables.disk.lastHeartbeatTime) && variables.disk.lastHeartbeatTime != null ? string(variables.disk.lastHeartbeatTime) : '''''
  - name: pid
    expression: object.status.conditions.filter(c, c.type == 'PIDPressure')[0]
  - name: pidOurs
    expression: object.status.conditions.filter(c, c.type == 'BarostatPIDPressure')[0]
  - name: pidHeartbeat
    expression: 'has(variables.pid.lastHeartbeatTime) && variables.pid.lastHeartbeatTime != null ? string(variables.pid.lastHeartbeatTime) : '''''
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: '''BarostatMemoryPressure'' in variables.types && ''MemoryPressure'' in variables.types && variables.memoryOurs.status == ''True'' && !variables.memoryOurs.?message.orValue('''').endsWith('' [own taint keys]'') && variables.memory.status == ''False'' && !object.status.conditions.exists(c, c.type == ''Ready'' && has(c.lastHeartbeatTime) && c.lastHeartbeatTime != null && timestamp(c.lastHeartbeatTime) - timestamp(variables.memoryOurs.lastHeartbeatTime) >= duration(''5m'')) ? [JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''MemoryPressure'')) + ''/status'', value: ''True''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''MemoryPressure'')) + ''/reason'', value: variables.memoryOurs.reason}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''MemoryPressure'')) + ''/message'', value: variables.memoryOurs.?message.orValue('''') + '' [held; the kubelet saw no pressure at '' + variables.memoryHeartbeat + '']''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''MemoryPressure'')) + ''/lastTransitionTime'', value: variables.memoryOurs.lastTransitionTime}] : []'
  - patchType: JSONPatch
    jsonPatch:
      expression: '''BarostatMemoryPressure'' in variables.types && ''MemoryPressure'' in variables.types && (variables.memoryOurs.status != ''True'' || variables.memoryOurs.?message.orValue('''').endsWith('' [own taint keys]'')) && variables.memory.status == ''True'' && variables.memoryHeartbeat != '''' && variables.memory.?message.orValue('''').endsWith('' [held; the kubelet saw no pressure at '' + variables.memoryHeartbeat + '']'') && timestamp(variables.memoryOurs.lastHeartbeatTime) >= timestamp(variables.memoryHeartbeat) && timestamp(variables.memoryOurs.lastHeartbeatTime) - timestamp(variables.memoryHeartbeat) < duration(''10s'') ? [JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''MemoryPressure'')) + ''/status'', value: ''False''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''MemoryPressure'')) + ''/reason'', value: ''KubeletHasSufficientMemory''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''MemoryPressure'')) + ''/message'', value: ''kubelet has sufficient memory available''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''MemoryPressure'')) + ''/lastTransitionTime'', value: variables.memoryOurs.lastHeartbeatTime}] : []'
  - patchType: JSONPatch
    jsonPatch:
      expression: '''BarostatDiskPressure'' in variables.types && ''DiskPressure'' in variables.types && variables.diskOurs.status == ''True'' && !variables.diskOurs.?message.orValue('''').endsWith('' [own taint keys]'') && variables.disk.status == ''False'' && !object.status.conditions.exists(c, c.type == ''Ready'' && has(c.lastHeartbeatTime) && c.lastHeartbeatTime != null && timestamp(c.lastHeartbeatTime) - timestamp(variables.diskOurs.lastHeartbeatTime) >= duration(''5m'')) ? [JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''DiskPressure'')) + ''/status'', value: ''True''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''DiskPressure'')) + ''/reason'', value: variables.diskOurs.reason}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''DiskPressure'')) + ''/message'', value: variables.diskOurs.?message.orValue('''') + '' [held; the kubelet saw no pressure at '' + variables.diskHeartbeat + '']''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''DiskPressure'')) + ''/lastTransitionTime'', value: variables.diskOurs.lastTransitionTime}] : []'
  - patchType: JSONPatch
    jsonPatch:
      expression: '''BarostatDiskPressure'' in variables.types && ''DiskPressure'' in variables.types && (variables.diskOurs.status != ''True'' || variables.diskOurs.?message.orValue('''').endsWith('' [own taint keys]'')) && variables.disk.status == ''True'' && variables.diskHeartbeat != '''' && variables.disk.?message.orValue('''').endsWith('' [held; the kubelet saw no pressure at '' + variables.diskHeartbeat + '']'') && timestamp(variables.diskOurs.lastHeartbeatTime) >= timestamp(variables.diskHeartbeat) && timestamp(variables.diskOurs.lastHeartbeatTime) - timestamp(variables.diskHeartbeat) < duration(''10s'') ? [JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''DiskPressure'')) + ''/status'', value: ''False''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''DiskPressure'')) + ''/reason'', value: ''KubeletHasNoDiskPressure''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''DiskPressure'')) + ''/message'', value: ''kubelet has no disk pressure''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''DiskPressure'')) + ''/lastTransitionTime'', value: variables.diskOurs.lastHeartbeatTime}] : []'
  - patchType: JSONPatch
    jsonPatch:
      expression: '''BarostatPIDPressure'' in variables.types && ''PIDPressure'' in variables.types && variables.pidOurs.status == ''True'' && !variables.pidOurs.?message.orValue('''').endsWith('' [own taint keys]'') && variables.pid.status == ''False'' && !object.status.conditions.exists(c, c.type == ''Ready'' && has(c.lastHeartbeatTime) && c.lastHeartbeatTime != null && timestamp(c.lastHeartbeatTime) - timestamp(variables.pidOurs.lastHeartbeatTime) >= duration(''5m'')) ? [JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''PIDPressure'')) + ''/status'', value: ''True''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''PIDPressure'')) + ''/reason'', value: variables.pidOurs.reason}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''PIDPressure'')) + ''/message'', value: variables.pidOurs.?message.orValue('''') + '' [held; the kubelet saw no pressure at '' + variables.pidHeartbeat + '']''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''PIDPressure'')) + ''/lastTransitionTime'', value: variables.pidOurs.lastTransitionTime}] : []'
  - patchType: JSONPatch
    jsonPatch:
      expression: '''BarostatPIDPressure'' in variables.types && ''PIDPressure'' in variables.types && (variables.pidOurs.status != ''True'' || variables.pidOurs.?message.orValue('''').endsWith('' [own taint keys]'')) && variables.pid.status == ''True'' && variables.pidHeartbeat != '''' && variables.pid.?message.orValue('''').endsWith('' [held; the kubelet saw no pressure at '' + variables.pidHeartbeat + '']'') && timestamp(variables.pidOurs.lastHeartbeatTime) >= timestamp(variables.pidHeartbeat) && timestamp(variables.pidOurs.lastHeartbeatTime) - timestamp(variables.pidHeartbeat) < duration(''10s'') ? [JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''PIDPressure'')) + ''/status'', value: ''False''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''PIDPressure'')) + ''/reason'', value: ''KubeletHasSufficientPID''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''PIDPressure'')) + ''/message'', value: ''kubelet has sufficient PID available''}, JSONPatch{op: ''add'', path: ''/status/conditions/'' + string(variables.types.indexOf(''PIDPressure'')) + ''/lastTransitionTime'', value: variables.pidOurs.lastHeartbeatTime}] : []'
