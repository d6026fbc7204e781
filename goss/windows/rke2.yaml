# An RKE2 worker must be able to join without a download, and must not be a node yet.
{{- $system := get (dict "17763" "1809" "20348" "ltsc2022" "26100" "2025") .Vars.windows_build }}
command:
  rke2 runs:
    exec: rke2 --version
    exit-status: 0
    stdout: ['/ version {{ regexQuoteMeta .Vars.version }} /']
    timeout: 120000
  the agent waits for its config:
    exec: {{ .Vars.agent }} query service rke2
    exit-status: 0
    stdout: ["start: manual", "running: false", '/rke2\.exe"? agent/']
    timeout: 60000
  something will start the agent:
    exec: {{ .Vars.agent }} query service rke2-starter
    exit-status: 0
    stdout: ["start: automatic", "running: true"]
    timeout: 60000
  # It prints the files' names, and never their lines.
  no file holds a token:
    exec: >-
      powershell -NoProfile -NonInteractive -Command "Get-ChildItem C:\etc\rancher -Recurse -File -Force -ErrorAction Stop |
      Select-String -List -Pattern '^[^#]*\btoken(-file)?\W?\s*:', 'K10[0-9a-f]{64}::' | ForEach-Object { 'found ' + $_.Path }"
    exit-status: 0
    stdout: ["!found"]
    timeout: 300000
  no variable holds a token:
    exec: {{ .Vars.agent }} query registry "HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Environment" RKE2_TOKEN
    exit-status: 1
    timeout: 60000
  the API server can reach the kubelet:
    exec: reg query HKLM\SYSTEM\CurrentControlSet\Services\SharedAccess\Parameters\FirewallPolicy\FirewallRules
    exit-status: 0
    stdout: ['/Action=Allow\|Active=TRUE\|Dir=In\|.*LPort=10250\|/']
    timeout: 60000
file:
  C:\var\lib\rancher\rke2\agent\images\rke2-windows-{{ $system }}-amd64-images.tar.zst:
    exists: true
  C:\etc\rancher\rke2:
    exists: true
  # What an agent that has run leaves: its node's password, its credentials and its containerd.
  C:\etc\rancher\node:
    exists: false
  C:\var\lib\rancher\rke2\agent\kubelet.kubeconfig:
    exists: false
  C:\var\lib\rancher\rke2\bin:
    exists: false
