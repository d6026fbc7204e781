# Runs before and after kubeadm join: it keeps the token from other users, and records a failure.
param(
    [Parameter(Mandatory)][ValidateSet('Before', 'After')][string]$When,
    # kubeadm's. Under Cluster API it is left out, since the provider's command writes the sentinel.
    [int]$ExitCode = 1
)
$ErrorActionPreference = 'Stop'
$config = 'C:\run\kubeadm\kubeadm-join-config.yaml'
$results = 'C:\run\cluster-api'
$failure = "$results\bootstrap-failure.txt"
$sentinel = "$results\bootstrap-success.complete"

# cloudbase-init ignores a file's owner and mode, and every user can read what is under C:\.
function Protect-File([string]$Path) {
    $acl = Get-Acl -LiteralPath $Path
    $acl.SetSecurityDescriptorSddlForm('D:P(A;;FA;;;SY)(A;;FA;;;BA)', 'Access')
    Set-Acl -LiteralPath $Path -AclObject $acl
}

if ($When -eq 'Before') {
    New-Item -ItemType Directory -Path $results -Force | Out-Null
    Remove-Item -Path $failure, $sentinel -ErrorAction SilentlyContinue
    Protect-File $config
    exit 0
}
if ($ExitCode -eq 0) { Set-Content -LiteralPath $sentinel -Value success }
if (Test-Path -LiteralPath $sentinel) {
    Remove-Item -LiteralPath $config
    exit 0
}

# kubeadm copies the token for the kubelet, and removes that file only as it succeeds. Its errors can quote the token.
foreach ($copy in 'C:\etc\kubernetes\bootstrap-kubelet.conf', 'C:\run\kubeadm\join.log') {
    if (Test-Path -LiteralPath $copy) { Protect-File $copy }
}

$reason = @("kubenode: the join failed. To see why, or to try again, run: kubeadm join --config $config")
foreach ($log in 'C:\run\kubeadm\join.log', 'C:\var\log\kubelet\kubelet.err.log') {
    if (Test-Path -LiteralPath $log) { $reason += @("The end of $($log):") + @(Get-Content -LiteralPath $log -Tail 20) }
}
$reason = ($reason -join "`r`n") -creplace '\b([a-z0-9]{6})\.[a-z0-9]{16}\b', '$1.<sensitive>'
[Console]::Error.WriteLine($reason)
Set-Content -LiteralPath $failure -Value $reason
exit 1
