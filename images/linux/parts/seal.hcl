step "forget-runtime-state" {
  description = "Remove containerd's identity, so that each node makes its own"
  phase       = "seal"
  when        = local.for_kubeadm
  service {
    name       = "containerd"
    running    = false
    if_present = true
  }
  remove {
    path = "/var/lib/containerd/io.containerd.grpc.v1.introspection/uuid"
  }
}

step "azure-seal" {
  description = "Deprovision Azure's agent"
  phase       = "seal"
  when        = platform == "azure"
  script {
    content = builtin("scripts/linux/seal-azure.sh")
    timeout = "10m"
  }
}

step "aws-seal" {
  description = "Have the Systems Manager agent forget this instance"
  phase       = "seal"
  when        = platform == "aws"
  service {
    for_each   = ["amazon-ssm-agent", "snap.amazon-ssm-agent.amazon-ssm-agent.service"]
    name       = each.value
    running    = false
    if_present = true
  }
  remove {
    path = "/var/lib/amazon/ssm/i-*"
  }
}

step "gcp-seal" {
  description = "Have Google's agent forget this instance and its accounts"
  phase       = "seal"
  when        = platform == "gcp"
  service {
    for_each   = ["google-guest-compat-manager", "google-guest-agent-manager", "google-guest-agent"]
    name       = each.value
    running    = false
    if_present = true
  }
  script {
    content = builtin("scripts/linux/seal-gcp.sh")
    timeout = "10m"
  }
}

step "forget-iscsi-name" {
  description = "Remove the iSCSI initiator's name, so that each node makes its own"
  phase       = "seal"
  script {
    content    = builtin("scripts/linux/forget-iscsi-name.sh")
    parameters = { UNNAMED = local.unnamed_initiator }
    timeout    = "5m"
  }
}

step "forget-installer" {
  description = "Remove what an installation from an ISO leaves, which turns cloud-init off or holds a password"
  phase       = "seal"
  remove {
    for_each = [
      "/etc/cloud/cloud-init.disabled",
      "/etc/cloud/ds-identify.cfg",
      "/etc/cloud/cloud.cfg.d/*-installer*.cfg",
      "/etc/cloud/cloud.cfg.d/*subiquity*.cfg",
      "/etc/netplan/00-installer-config*.yaml",
      "/root/*-ks.cfg",
    ]
    path = each.value
  }
}

step "generalize" {
  description = "Remove the machine ID, host keys, build user and logs"
  phase       = "generalize"
  script {
    content = builtin("scripts/linux/generalize.sh")
    timeout = "10m"
  }
}
