# What Rocky Linux calls things. apt.hcl has the same locals.
setting "dnf_repositories" {
  description = "Base URLs of repositories that replace the image's own during the build. The image keeps its own, and its keys check the packages."
  type        = list(string)
  default     = []
  validation {
    condition     = alltrue([for url in setting.dnf_repositories : can(regex("^https?://", url))])
    error_message = "Give URLs such as https://example.com/rocky/9/BaseOS/$basearch/os."
  }
}

locals {
  package_sources = setting.dnf_repositories
  node_packages = [
    "ca-certificates", "cloud-init", "cloud-utils-growpart", "conntrack-tools", "ethtool", "iproute", "iproute-tc", "iptables-nft",
    "kmod", "libseccomp", "socat",
  ]
  storage_packages  = ["iscsi-initiator-utils", "nfs-utils"]
  upgrade_timers    = ["dnf-automatic.timer", "dnf-automatic-install.timer", "dnf-makecache.timer"]
  unnamed_initiator = ""

  has_network_manager = true
}
