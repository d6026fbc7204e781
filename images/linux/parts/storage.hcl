step "storage-clients" {
  description = "Install the NFS and iSCSI clients, with which the kubelet and CSI drivers mount volumes"
  layer       = "both"
  after       = ["packages"]
  package {
    names = local.storage_packages
  }
}

step "rpcbind-on-demand" {
  description = "Keep port 111 closed until an NFS version 3 mount starts rpcbind"
  layer       = "both"
  after       = ["storage-clients"]
  service {
    for_each   = ["rpcbind.socket", "rpcbind.service"]
    name       = each.value
    start      = "manual"
    if_present = true
  }
}

step "nutanix-volumes" {
  description = "Set the iSCSI client and disks up as Nutanix recommends, for its CSI driver"
  when        = platform == "nutanix"
  after       = ["storage-clients"]
  script {
    name       = "iscsid.conf"
    content    = builtin("scripts/linux/tune-iscsi.sh")
    repeatable = true
    timeout    = "5m"
    parameters = {
      OPTIONS = join("\n", [
        "discovery.sendtargets.iscsi.MaxRecvDataSegmentLength = 1048576",
        "node.conn[0].iscsi.MaxRecvDataSegmentLength = 1048576",
        "node.conn[0].timeo.noop_out_interval = 5",
        "node.conn[0].timeo.noop_out_timeout = 10",
        "node.session.cmds_max = 2048",
        "node.session.iscsi.FirstBurstLength = 1048576",
        "node.session.iscsi.MaxBurstLength = 16776192",
        "node.session.queue_depth = 1024",
        "node.session.timeo.replacement_timeout = 240",
      ])
    }
  }
  file {
    path    = "/etc/udev/rules.d/90-kubenode-nutanix.rules"
    content = "ACTION==\"add\", SUBSYSTEM==\"scsi\", ATTR{vendor}==\"NUTANIX\", ATTR{timeout}=\"60\"\n"
  }
  # It writes the initiator's name, and can start before /etc is writable.
  file {
    when    = local.package_family == "dnf"
    path    = "/etc/systemd/system/iscsi-init.service.d/kubenode.conf"
    content = "[Unit]\nAfter=local-fs.target\n"
  }
  service {
    name  = "iscsid"
    start = "automatic"
  }
}

step "nutanix-ipvs" {
  description = "Load IPVS, with which kube-vip balances the control plane's address"
  when        = platform == "nutanix"
  after       = ["kernel"]
  kernel_module {
    name = "ip_vs"
  }
}

goss "storage-clients" {
  content = builtin("goss/linux/storage.yaml")
}
