setting "netplan_keep" {
  description = "The source image's files in /etc/netplan that sealing keeps, as names with * and ?. It always keeps those that the build wrote."
  type        = list(string)
  default     = []
  validation {
    condition     = alltrue([for name in setting.netplan_keep : can(regex("^[^/[:space:][:cntrl:]]+$", name))])
    error_message = "Give one name an item, without its folder, such as 60-storage.yaml."
  }
}

locals {
  netplan_record = "/var/lib/kubenode-source-netplan"
}

step "source-netplan" {
  description = "Note the network files that the source image came with"
  layer       = "base"
  before      = ["first-boot"]
  script {
    content    = "find /etc/netplan -name '*.yaml' -exec sha256sum {} + >\"$RECORD\" 2>/dev/null || test ! -e /etc/netplan/"
    parameters = { RECORD = local.netplan_record }
    repeatable = true
    timeout    = "5m"
  }
}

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
  layer       = "both"
  when        = platform == "azure"
  script {
    content = builtin("scripts/linux/seal-azure.sh")
    timeout = "10m"
  }
}

step "aws-seal" {
  description = "Have the Systems Manager agent forget this instance"
  phase       = "seal"
  layer       = "both"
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
  layer       = "both"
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

step "vmware-seal" {
  description = "Let a node's first boot set its name, even if the build restarted the machine"
  phase       = "seal"
  when        = platform == "vsphere"
  remove {
    path = local.host_name_config
  }
}

step "forget-iscsi-name" {
  description = "Remove the iSCSI initiator's name, so that each node makes its own"
  layer       = "both"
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
      "/etc/cloud/cloud.cfg.d/curtin-preserve-sources.cfg",
      "/root/*-ks.cfg",
    ]
    path = each.value
  }
}

step "forget-network" {
  description = "Remove the source machine's network settings, so that cloud-init gives each node its own"
  phase       = "seal"
  after       = ["forget-installer"]
  script {
    content    = builtin("scripts/linux/forget-network.sh")
    parameters = { RECORD = local.netplan_record, KEEP = join(" ", setting.netplan_keep) }
    timeout    = "5m"
  }
}

step "generalize" {
  description = "Remove the machine ID, host keys, build user and logs"
  phase       = "generalize"
  layer       = "both"
  script {
    content = builtin("scripts/linux/generalize.sh")
    timeout = "10m"
  }
}
