# From the Windows Machine Config Operator's prerequisites for an instance, and its guide to a vSphere golden image.
command:
{{- range $port, $purpose := dict "22" "SSH" "9182" "metrics" "10250" "logs" }}
  the port for {{ $purpose }} is open:
    exec: reg query HKLM\SYSTEM\CurrentControlSet\Services\SharedAccess\Parameters\FirewallPolicy\FirewallRules
    exit-status: 0
    stdout: ['/Action=Allow\|Active=TRUE\|Dir=In\|.*LPort={{ $port }}\|/']
    timeout: 60000
{{- end }}
  a static address outlasts the virtual switch:
    exec: {{ .Vars.agent }} query registry HKLM\SYSTEM\CurrentControlSet\Services\hns\State DeviceLessNicDisabled
    exit-status: 0
    stdout: ['/^dword 1\b/']
    timeout: 60000
{{- if eq .Vars.platform "aws" }}
  # cloudbase-init would run the same user data beside it, and then rename the machine.
  only EC2Launch runs the user data:
    exec: {{ .Vars.agent }} query service cloudbase-init
    exit-status: 1
    stderr: ["there is no service"]
    timeout: 60000
{{- end }}
file:
  # The operator's own user data writes its key there.
  C:\ProgramData\ssh\sshd_config:
    exists: true
    contents: ['/^PubkeyAuthentication yes/', '/^\s*AuthorizedKeysFile .*administrators_authorized_keys/']
  C:\ProgramData\ssh\administrators_authorized_keys:
{{- if .Vars.authorized_key }}
    exists: true
    contents: ["{{ .Vars.authorized_key }}"]
{{- else }}
    exists: false
{{- end }}
{{- if eq .Vars.platform "vsphere" }}
  # The node's address moves to an adapter of the virtual switch, which vCenter must still report.
  C:\ProgramData\VMware\VMware Tools\tools.conf:
    exists: true
    contents: ['/^exclude-nics=\s*$/']
{{- end }}
