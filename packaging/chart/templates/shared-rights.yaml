apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "barostat.metadata" "barostat:find-deployments" }}
rules:
  - {apiGroups: [apps], resources: [deployments/scale], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "barostat.metadata" "barostat:find-deployments" }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "barostat:find-deployments"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "barostat.metadata" "barostat:read-settings" }}
  namespace: kube-system
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch], resourceNames: [barostat]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "barostat.metadata" "barostat:read-settings" }}
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "barostat:read-settings"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}
