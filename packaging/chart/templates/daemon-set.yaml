{{- if .Values.daemonSet.enabled }}
{{- with .Values.daemonSet }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: barostat
  namespace: kube-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: barostat}
  template:
    metadata:
      labels: {app.kubernetes.io/name: barostat}
      annotations: {barostat/protect: "true"}
    spec:
      # It uses the kubelet's credential, and must run while the pod network does not.
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostNetwork: true
      hostPID: true
      dnsPolicy: Default
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      nodeSelector: {{ toJson .nodeSelector }}
      imagePullSecrets: {{ toJson .imagePullSecrets }}
      containers:
        - name: barostat
          image: {{ required "set daemonSet.image to where you have pushed the image" .image | quote }}
          imagePullPolicy: {{ .imagePullPolicy }}
          args: {{ concat (list "run" "--host-root=/host") (.args | default list) | toJson }}
          env: [{name: STATE_DIRECTORY, value: /var/lib/barostat}]
          # Only a privileged container sees the host's cgroups by the host's names.
          securityContext: {privileged: true, readOnlyRootFilesystem: true}
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 384Mi}
          volumeMounts:
            # The mounts below it stay writable, which the last resort needs of the cgroups.
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
            # The service's own folders. Only one daemon can lock the first.
            - {name: runtime, mountPath: /run/barostat}
            - {name: state, mountPath: /var/lib/barostat}
      volumes:
        - {name: host, hostPath: {path: /}}
        - {name: runtime, hostPath: {path: /run/barostat, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/barostat, type: DirectoryOrCreate}}
{{- end }}
{{- end }}
