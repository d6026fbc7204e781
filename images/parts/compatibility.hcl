# What differs between versions of containerd.

locals {
  containerd_schema = version_at_least(local.containerd, "2.0.0") ? {
    version       = 3
    images        = "'io.containerd.cri.v1.images'"
    runtime       = "'io.containerd.cri.v1.runtime'"
    sandbox_table = "'io.containerd.cri.v1.images'.pinned_images"
    sandbox_key   = "sandbox"
    } : {
    version       = 2
    images        = "'io.containerd.grpc.v1.cri'"
    runtime       = "'io.containerd.grpc.v1.cri'"
    sandbox_table = "'io.containerd.grpc.v1.cri'"
    sandbox_key   = "sandbox_image"
  }

  # From containerd's RELEASES.md, newest first: the first release of each series that goes with a Kubernetes version.
  # Any series after a row's first one fits too.
  containerd_support = [
    { kubernetes = "1.36", containerd = ["2.2.0"] },
    { kubernetes = "1.35", containerd = ["2.1.5", "1.7.28"] },
    { kubernetes = "1.34", containerd = ["2.1.3", "2.0.6", "1.7.28"] },
    { kubernetes = "1.33", containerd = ["2.0.4", "1.7.24"] },
    { kubernetes = "1.32", containerd = ["2.0.1", "1.7.24"] },
    { kubernetes = "1.0", containerd = ["1.7.0"] },
  ]
  containerd_floors = [for row in local.containerd_support : row.containerd if version_at_least(local.kubernetes, row.kubernetes)][0]
  containerd_series = regex("^[0-9]+\\.[0-9]+", local.containerd)
}

require {
  condition     = version_at_least(local.kubernetes, "1.24")
  error_message = "Kubernetes ${local.kubernetes} is older than any that these runtimes are tested with. Set kubernetes to 1.24 or later."
}

require {
  condition = !local.for_kubeadm || setting.runtime != "containerd" || version_at_least(local.containerd, local.containerd_floors[0]) || contains([
    for floor in local.containerd_floors :
    regex("^[0-9]+\\.[0-9]+", floor) == local.containerd_series && version_at_least(local.containerd, floor)
  ], true)
  error_message = "containerd ${local.containerd} does not support Kubernetes ${local.kubernetes}. Set containerd to ${join("+ or ", local.containerd_floors)}+."
}
