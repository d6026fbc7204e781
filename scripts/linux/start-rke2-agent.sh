#!/bin/sh
# The unit rke2-starter. It waits until RKE2's config names a server and a token, starts the agent for good, and retires.
set -eu
config=/etc/rancher/rke2/config.yaml

# In YAML or, as Rancher writes it, in JSON.
has_key() {
  cat "$config" "$config".d/*.yaml "$config".d/*.yml 2>/dev/null | tr -d '\000\357\273\277\376\377' | grep -av '^[[:space:]]*#' |
    grep -aEq "(^|[{,])[[:space:]]*[\"']?$1[\"']?[[:space:]]*:[[:space:]]*[\"']?[^[:space:]\"'#]"
}

# User data writes its files first, and has commands to run before the agent may start.
user_data_is_running() {
  systemctl list-jobs --no-legend | grep -q cloud-final
}

# A server that joins others has the same keys. And if user data has stopped short of starting RKE2, it had a reason.
is_anothers_affair() {
  systemctl is-enabled --quiet rke2-server || systemctl is-active --quiet rke2-server ||
    grep -Eqs 'rke2-(agent|server)' /var/lib/cloud/instance/scripts/runcmd
}

until is_anothers_affair; do
  if has_key server && has_key 'token(-file)?' && ! user_data_is_running && ! is_anothers_affair; then
    systemctl enable rke2-agent
    # The unit is ready only once a server has accepted it.
    systemctl start --no-block rke2-agent
    break
  fi
  sleep 2
done
systemctl disable rke2-starter
