# Tries the agent's starter under the guest's own systemd, and leaves the guest as it found it.
from = "debian-12"

step "drill" {
  script {
    timeout = "10m"
    content = <<-EOT
      config=/etc/rancher/rke2/config.yaml
      await() { for _ in $(seq 120); do "$@" && return; sleep 1; done; echo "never: $*"; exit 1; }
      retired() { ! systemctl is-enabled --quiet rke2-starter && ! systemctl is-active --quiet rke2-starter; }
      untouched() { if systemctl is-enabled --quiet rke2-agent || [ -e /etc/rancher/node ]; then echo "started $1"; exit 1; fi; }

      printf 'server: https://rke2.example:9345\n# token: not yet\n' >$config
      sleep 8
      untouched "without a token"

      systemctl enable rke2-server
      mkdir $config.d
      printf '\357\273\277{"token": "a"}\r\n' >$config.d/50-rancher.yaml
      await retired
      untouched "on a server"

      systemctl disable rke2-server
      systemctl enable --now rke2-starter
      await retired
      await test -e /etc/rancher/node/password
      systemctl is-enabled rke2-agent

      systemctl disable --now rke2-agent
      rm -r $config $config.d /etc/rancher/node
      systemctl enable --now rke2-starter
    EOT
  }
}
