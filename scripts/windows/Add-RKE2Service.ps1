# Has RKE2 add its agent's service, which it refuses to do twice.
param(
    [Parameter(Mandatory)][string]$Program
)
if (Get-Service -Name rke2 -ErrorAction SilentlyContinue) { exit 0 }
& $Program agent service --add
if ($LASTEXITCODE -ne 0) { throw "rke2 agent service --add ended with $LASTEXITCODE." }
