# Prints what tells why a node's first boot went wrong.
$logs = "$env:ProgramFiles\Cloudbase Solutions\Cloudbase-Init\log\*.log", "$env:SystemRoot\Panther\setuperr.log",
    "$env:SystemRoot\Panther\UnattendGC\setupact.log", "$env:ProgramData\ssh\logs\*.log", "$env:ProgramData\Amazon\EC2Launch\log\agent.log"
foreach ($log in Get-Item -Path $logs -ErrorAction SilentlyContinue) {
    "==> $($log.FullName) <=="
    Get-Content -LiteralPath $log.FullName -ErrorAction SilentlyContinue | Select-Object -Last 1000
}
