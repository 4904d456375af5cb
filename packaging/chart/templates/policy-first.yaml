{{/*
Without its policy, a node's right reaches every field of its Node. Helm makes RBAC objects before
admission policies, a new policy takes up to a second to come into force, and a hook cannot wait
without an image. A webhook is in force at once. So a hook first makes one that matches only what
the policy would deny. It has no server, and so denies that too.

Helm deletes in the same order as it makes, so on the way out the rights go first by themselves.
*/}}
{{- if .Values.nodes }}
{{- $allowed := list }}
{{- range (.Files.Get "files/confinement-policy.yaml" | fromYaml).spec.validations }}
{{- $allowed = append $allowed (printf "(%s)" .expression) }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: barostat-confine-nodes
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
webhooks:
  - name: confine-nodes.barostat.invalid
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service: {namespace: kube-system, name: barostat-denies-this}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}
    matchConditions:
      - name: beyond-its-taints
        expression: {{ printf "request.userInfo.username.startsWith('barostat:node:') && !(%s)" (join " && " $allowed) | toJson }}
{{- end }}
---
{{- /* Helm deletes a hook's object only for another hook of the same name. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: barostat-confine-nodes
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
