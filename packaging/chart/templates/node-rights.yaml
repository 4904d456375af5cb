{{- if .Values.nodes }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "barostat.metadata" "barostat-confine-nodes" }}
{{ .Files.Get "files/confinement-policy.yaml" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "barostat.metadata" "barostat-confine-nodes" }}
spec:
  policyName: barostat-confine-nodes
  validationActions: [Deny]
{{- end }}
{{- range $node := .Values.nodes }}
{{- $user := print "barostat:node:" $node }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "barostat.metadata" $user }}
rules:
  - {apiGroups: [""], resources: [users], verbs: [impersonate], resourceNames: [{{ quote $user }}]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch], resourceNames: [{{ quote $node }}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "barostat.metadata" $user }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $user }}}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: {{ print "system:node:" $node | quote }}}
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: {{ quote $user }}}
{{- end }}
