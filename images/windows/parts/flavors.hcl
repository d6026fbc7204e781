include = ["rke2.hcl", "openshift.hcl"]

locals {
  os_kubeadm_settings = {
    additional_registry_images             = length(setting.additional_registry_images) == 0
    additional_url_images                  = length(setting.additional_url_images) == 0 || local.for_rke2
    containerd_drop_ins                    = length(setting.containerd_drop_ins) == 0
    containerd_image_pull_progress_timeout = setting.containerd_image_pull_progress_timeout == ""
    containerd_sha256                      = setting.containerd_sha256 == ""
    containerd_url                         = setting.containerd_url == ""
    crictl                                 = setting.crictl == local.default_crictl
    kubelet_args                           = length(setting.kubelet_args) == 0
    kubernetes_base_url                    = setting.kubernetes_base_url == local.kubernetes_url
    prepull                                = setting.prepull
    registry_mirrors                       = length(setting.registry_mirrors) == 0
  }

  # On the PATH. OpenShift's operator takes C:\k for itself, and removes it with the node.
  programs_folder = local.for_kubeadm ? "C:\\k" : "C:\\usr\\local\\bin"
}

step "programs-folder" {
  description = "Put the folder for programs on the PATH"
  when        = !local.for_kubeadm
  directory {
    path = local.programs_folder
  }
  # Every user may add files to a folder under C:\, and SYSTEM would load them from this one.
  script {
    name       = "Protect-Path.ps1"
    content    = builtin("scripts/windows/Protect-Path.ps1")
    repeatable = true
    parameters = { Path = local.programs_folder, Users = "ReadAndExecute" }
  }
  search_path {
    directory = local.programs_folder
  }
}

goss "no-runtime" {
  when    = !local.for_kubeadm
  content = builtin("goss/windows/no-runtime.yaml")
}
