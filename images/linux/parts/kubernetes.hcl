step "kubernetes" {
  description = "Install kubelet, kubeadm and kubectl"
  when        = local.for_kubeadm
  download {
    for_each     = ["kubelet", "kubeadm", "kubectl"]
    url          = "${local.kubernetes_url}/${each.value}"
    checksum_url = "${local.kubernetes_url}/${each.value}.sha256"
    path         = "/usr/bin/${each.value}"
    mode         = "0755"
  }
  directory {
    path = "/etc/kubernetes/manifests"
  }
}

step "kubelet-service" {
  description = "Start the kubelet at boot, once kubeadm has configured it"
  after       = ["kubernetes", "containerd-service"]
  when        = local.for_kubeadm
  file {
    path    = "/etc/systemd/system/kubelet.service"
    content = <<-EOT
      [Unit]
      Description=kubelet
      Wants=network-online.target containerd.service
      After=network-online.target containerd.service
      # kubeadm writes this file and then starts the service. Until then the kubelet could only crash.
      ConditionPathExists=/var/lib/kubelet/config.yaml
      StartLimitIntervalSec=0

      [Service]
      EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
      EnvironmentFile=-/etc/default/kubelet
      ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml \
        --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf \
        $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
      Restart=always
      RestartSec=10

      [Install]
      WantedBy=multi-user.target
    EOT
  }
  service {
    name  = "kubelet"
    start = "automatic"
  }
}
