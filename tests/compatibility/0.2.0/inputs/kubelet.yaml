apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
evictionSoft: {pid.available: "2000"}
evictionSoftGracePeriod: {pid.available: 1m}
