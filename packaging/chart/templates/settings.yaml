{{- with .Values.settings }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: barostat
  namespace: kube-system
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
