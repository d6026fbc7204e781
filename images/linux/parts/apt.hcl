# What Debian and Ubuntu call things. dnf.hcl has the same locals.
setting "apt_sources" {
  description = "Lines in sources.list form that replace the image's own during the build. The image keeps its own."
  type        = list(string)
  default     = []
  validation {
    condition     = alltrue([for line in setting.apt_sources : can(regex("^deb\\s", line))])
    error_message = "Give lines such as \"deb https://example.com/debian bookworm main\"."
  }
}

locals {
  package_sources = setting.apt_sources
  node_packages = [
    "ca-certificates", "cloud-guest-utils", "cloud-init", "conntrack", "ethtool", "iproute2", "iptables", "kmod", "libseccomp2", "socat",
  ]
  storage_packages = ["nfs-common", "open-iscsi"]
  upgrade_timers   = ["apt-daily.timer", "apt-daily-upgrade.timer"]
  # What the file of the iSCSI initiator's name holds so that the next start makes one. Empty means no file.
  unnamed_initiator = "GenerateName=yes\n"

  has_network_manager = false
}
