# Starts the RKE2 agent from its config, and writes Cluster API's sentinel once the cluster has the node.
param(
    [int]$TimeoutSeconds = 900,
    # RKE2's data-dir.
    [string]$DataDir = 'C:\var\lib\rancher\rke2'
)
$ErrorActionPreference = 'Stop'
$rke2 = 'C:\usr\local\bin\rke2.exe'
$results = 'C:\run\cluster-api'
$failure = "$results\bootstrap-failure.txt"
$sentinel = "$results\bootstrap-success.complete"

function Protect-Path([string]$Path, [string]$Inheritance) {
    $acl = Get-Acl -LiteralPath $Path
    $acl.SetSecurityDescriptorSddlForm("D:P(A;$Inheritance;FA;;;SY)(A;$Inheritance;FA;;;BA)", 'Access')
    Set-Acl -LiteralPath $Path -AclObject $acl
}

# Windows PowerShell would stop at a program's first line on standard error.
function Invoke-Program([string]$Path, [string[]]$Arguments) {
    $ErrorActionPreference = 'Continue'
    (& $Path @Arguments 2>&1 | ForEach-Object { "$_" }) -join ' '
}

try {
    New-Item -ItemType Directory -Path $results -Force | Out-Null
    Remove-Item -Path $failure, $sentinel -ErrorAction SilentlyContinue

    # cloudbase-init ignores a file's owner and mode, and every user can read what is under C:\.
    Protect-Path 'C:\etc\rancher' 'OICI'
    Get-ChildItem -LiteralPath 'C:\etc\rancher\rke2' -File | ForEach-Object { Protect-Path $_.FullName '' }

    $named = Get-Content -LiteralPath 'C:\etc\rancher\rke2\config.yaml.d\50-kubenode.yaml' -Raw
    if ($named -notmatch '(?m)^node-name: "([-.a-z0-9]*)"') { throw "The platform gave the machine a name that no node can have: $named" }
    $node = $Matches[1]
    if (-not $node) { $node = (Get-Item -LiteralPath 'HKLM:\SYSTEM\CurrentControlSet\Services\Tcpip\Parameters').GetValue('Hostname') }
    $node = $node.ToLowerInvariant()

    if (-not (Test-Path -LiteralPath $rke2)) { throw "This image has no $rke2. Build one with --set flavor=rke2." }
    if (-not (Get-Service -Name rke2 -ErrorAction SilentlyContinue)) {
        $said = Invoke-Program $rke2 'agent', 'service', '--add'
        if ($LASTEXITCODE -ne 0) { throw "RKE2 could not add its service: $said" }
    }
    Set-Service -Name rke2 -StartupType Automatic
    Start-Service -Name rke2

    # The service runs with a wrong token too. The agent gets this file and kubectl only once a server has accepted it.
    $kubeconfig, $kubectl = "$DataDir\agent\kubelet.kubeconfig", "$DataDir\bin\kubectl.exe"
    $said = 'No server has accepted it: check the token, and that port 9345 can be reached.'
    for ($clock = [Diagnostics.Stopwatch]::StartNew(); $true; Start-Sleep -Seconds 2) {
        if ((Test-Path -LiteralPath $kubeconfig, $kubectl) -notcontains $false) {
            $said = Invoke-Program $kubectl '--kubeconfig', $kubeconfig, '--request-timeout=20s', 'get', 'node', $node, '--output=name'
            if ($LASTEXITCODE -eq 0) { break }
        }
        if ($clock.Elapsed.TotalSeconds -gt $TimeoutSeconds) {
            throw "$node has not joined in $TimeoutSeconds seconds. $said The agent logs to the Application event log, as rke2."
        }
    }
    Set-Content -LiteralPath $sentinel -Value success
    "kubenode: joined as $node"
} catch {
    $reason = "kubenode: the join failed. $($_.Exception.Message)"
    [Console]::Error.WriteLine($reason)
    Set-Content -LiteralPath $failure -Value $reason
    exit 1
}
exit 0
