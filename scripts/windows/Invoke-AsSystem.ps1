# Runs a script as SYSTEM and prints what it printed. A task is no network logon, which may not add a capability, and it
# outlives the connection: called again with the same Id, this only waits.
param(
    [Parameter(Mandatory)][string]$Id,
    # ASCII, and secret.
    [Parameter(Mandatory)][string]$Script,
    [Parameter(Mandatory)][int]$TimeoutSeconds
)
$global:ErrorActionPreference = 'Stop'
$global:ProgressPreference = 'SilentlyContinue'
$task = "kubenode-$Id"
$folder = "$env:SystemRoot\Temp\$task"

function Wait-Until([int]$Seconds, [scriptblock]$Condition, [string]$Otherwise) {
    for ($clock = [Diagnostics.Stopwatch]::StartNew(); -not (& $Condition); Start-Sleep -Milliseconds 500) {
        if ($clock.Elapsed.TotalSeconds -gt $Seconds) { throw $Otherwise }
    }
}

try {
    if (-not (Test-Path -LiteralPath "$folder\output")) {
        New-Item -ItemType Directory -Path $folder -Force | Out-Null
        $acl = Get-Acl -LiteralPath $folder
        $acl.SetSecurityDescriptorSddlForm('D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)', 'Access')
        Set-Acl -LiteralPath $folder -AclObject $acl
        # PowerShell reads the whole file first, so the secret leaves the disk at once.
        [IO.File]::WriteAllLines("$folder\script.ps1", [string[]]('Remove-Item -LiteralPath $PSCommandPath', $Script))
        [IO.File]::WriteAllLines("$folder\run.cmd", [string[]](
                '@powershell.exe -NoProfile -NonInteractive -ExecutionPolicy Bypass -File "%~dp0script.ps1" > "%~dp0output" 2>&1',
                '@echo ended> "%~dp0ended"'))
        $action = New-ScheduledTaskAction -Execute "$env:SystemRoot\System32\cmd.exe" -Argument "/d /c $folder\run.cmd"
        Register-ScheduledTask -TaskName $task -Action $action -User 'S-1-5-18' -RunLevel Highest -Force | Out-Null
        try {
            Start-ScheduledTask -TaskName $task
            Wait-Until 120 { Test-Path -LiteralPath "$folder\output" } 'The Task Scheduler did not start the task. Check that its service runs.'
        } finally {
            # This leaves the task's program running.
            Unregister-ScheduledTask -TaskName $task -Confirm:$false
        }
    }
    Wait-Until $TimeoutSeconds { Test-Path -LiteralPath "$folder\ended" } "The task has not ended in $TimeoutSeconds seconds. Check that the machine reaches Windows Update."
    Get-Content -LiteralPath "$folder\output"
} finally {
    # cmd.exe may still have its file open.
    for ($attempt = 0; $attempt -lt 10 -and (Test-Path -LiteralPath $folder); $attempt++) {
        Start-Sleep -Milliseconds (200 * $attempt)
        Remove-Item -LiteralPath $folder -Recurse -Force -ErrorAction SilentlyContinue
    }
}
