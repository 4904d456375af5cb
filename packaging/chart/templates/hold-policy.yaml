{{- with include "barostat.holdVersion" . }}
apiVersion: admissionregistration.k8s.io/{{ . }}
kind: MutatingAdmissionPolicy
{{ include "barostat.metadata" "barostat-hold-conditions" }}
{{ $.Files.Get "files/hold-policy.yaml" }}
---
apiVersion: admissionregistration.k8s.io/{{ . }}
kind: MutatingAdmissionPolicyBinding
{{ include "barostat.metadata" "barostat-hold-conditions" }}
spec:
  policyName: barostat-hold-conditions
{{- end }}
