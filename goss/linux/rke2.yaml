# An RKE2 node must be able to join without a download, and must not be a node yet.
command:
  rke2 runs:
    exec: rke2 --version
    exit-status: 0
    stdout: ['/^rke2 version {{ regexQuoteMeta .Vars.version }} /']
    timeout: 120000
  the provider's air-gapped install succeeds:
    exec: INSTALL_RKE2_ARTIFACT_PATH=/opt/rke2-artifacts INSTALL_RKE2_TYPE=agent sh /opt/install.sh
    exit-status: 0
    timeout: 120000
{{- range list "agent" "server" }}
  the {{ . }} waits for its config:
    exec: systemctl show rke2-{{ . }} --property=LoadState,UnitFileState,ActiveState
    exit-status: 0
    stdout: ["LoadState=loaded", "UnitFileState=disabled", "ActiveState=inactive"]
    timeout: 120000
{{- end }}
  # It prints the files' names, and never their lines.
  no file holds a token:
    exec: >-
      grep -rlsE '^[^#]*(\btoken(-file)?\W?\s*:|RKE2_TOKEN)|K10[0-9a-f]{64}::' /etc/rancher /etc/default /etc/sysconfig
      /usr/local/lib/systemd/system | sed 's/^/found /'
    exit-status: 0
    stdout: ["!found"]
    timeout: 120000
  there is no second runtime or kubelet:
    exec: for name in containerd dockerd kubelet kubeadm; do if command -v $name; then exit 1; fi; done
    exit-status: 0
    timeout: 120000
service:
  rke2-starter:
    enabled: true
    running: true
file:
  /var/lib/rancher/rke2/agent/images/rke2-images.linux-{{ .Vars.architecture }}.tar.zst:
    exists: true
  /opt/rke2-artifacts/sha256sum-{{ .Vars.architecture }}.txt:
    exists: true
  # The provider's script for the CIS profile copies this.
  /usr/local/share/rke2/rke2-cis-sysctl.conf:
    exists: true
  # What an RKE2 that has run leaves: its node's password, its credentials and its cluster.
  /etc/rancher/node:
    exists: false
  /var/lib/rancher/rke2/agent/kubelet.kubeconfig:
    exists: false
  /var/lib/rancher/rke2/server:
    exists: false
