# shellcheck shell=bash
# A kubeconfig's exec plugin runs inside the sandbox.

credential=$CONTROL_PLANE/system-node-$NODE
defer guest rm -r /root/plugin
guest mkdir -m 700 /root/plugin
jq -n --rawfile certificate "$credential.crt" --rawfile key "$credential.key" \
  '{apiVersion: "client.authentication.k8s.io/v1", kind: "ExecCredential",
    status: {clientCertificateData: $certificate, clientKeyData: $key}}' | guest 'cat >/root/plugin/answer'
guest 'cat >/root/plugin/kubeconfig' <<YAML
current-context: lab
clusters: [{name: lab, cluster: {server: "https://192.168.77.1:16443", certificate-authority: /etc/kubernetes/ca.crt}}]
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
users:
  - name: lab
    user:
      exec:
        apiVersion: client.authentication.k8s.io/v1
        interactiveMode: Never
        command: sh
        # Most plugins are written in Go, as ctr is, and many need a scratch file.
        args: [-c, "ctr --version >/tmp/scratch && cat /root/plugin/answer"]
YAML
configure 'kubeconfig = /root/plugin/kubeconfig' 'eviction-hard = nodefs.available<99%'
await 60 has_taint node.kubernetes.io/disk-pressure
