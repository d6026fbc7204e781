# The service rke2-starter. It waits until RKE2's config names a server and a token, starts the agent for good, and retires.
$ErrorActionPreference = 'Stop'
$config = 'C:\etc\rancher\rke2\config.yaml'

# A file that is still being written, or cannot be read yet, holds no key.
function Read-Config {
    $dropIns = @(if ([IO.Directory]::Exists("$config.d")) { [IO.Directory]::GetFiles("$config.d") -match '\.ya?ml$' })
    foreach ($file in @($config) + $dropIns) {
        if ([IO.File]::Exists($file)) { @(Get-Content -LiteralPath $file -ErrorAction SilentlyContinue) -notmatch '^\s*#' }
    }
}

# In YAML or, as Rancher writes it, in JSON.
function Test-Key([string[]]$Lines, [string]$Key) {
    [bool](@($Lines) -cmatch "(^|[{,])\s*[`"']?$Key[`"']?\s*:\s*[`"']?[^\s`"'#]")
}

while ($true) {
    $lines = @(Read-Config)
    if ((Test-Key $lines 'server') -and (Test-Key $lines 'token(-file)?')) { break }
    Start-Sleep -Seconds 2
}

# User data writes the config last, so the script of kubenode join is there by now. Other commands may have to run before it.
if ([IO.File]::Exists('C:\run\kubenode\Join-RKE2.ps1')) {
    'The user data starts the agent, and reports how the join went.'
} else {
    Set-Service -Name rke2 -StartupType Automatic
    Start-Service -Name rke2
    'The agent has started. It logs to the Application event log, as rke2.'
}
# From here on, stopping or disabling the agent is its operator's affair.
Set-Service -Name rke2-starter -StartupType Disabled
Stop-Service -Name rke2-starter
