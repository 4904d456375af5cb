{{/* The version in which the cluster serves mutating admission policies; empty if it does not. */}}
{{- define "barostat.holdVersion" -}}
{{- if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" -}}
v1
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy" -}}
v1beta1
{{- end -}}
{{- end -}}

{{- define "barostat.metadata" -}}
metadata:
  name: {{ quote . }}
  labels:
    barostat/setup: "true"
{{- end -}}
