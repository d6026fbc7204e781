function New-ScheduledTaskAction {
    [CmdletBinding(PositionalBinding = $false)]
    param([Parameter(Mandatory)] [string] $Execute, [string] $Argument)
    [pscustomobject] @{ Execute = $Execute; Arguments = $Argument }
}

function Register-ScheduledTask {
    [CmdletBinding(PositionalBinding = $false)]
    param(
        [Parameter(Mandatory)] [string] $TaskName,
        [Parameter(Mandatory)] [psobject] $Action,
        [Parameter(Mandatory)] [string] $User,
        [ValidateSet('Limited', 'Highest')] [string] $RunLevel,
        [switch] $Force
    )
    CallStandIn $PSCmdlet
}

function Start-ScheduledTask {
    [CmdletBinding()]
    param([Parameter(Mandatory, Position = 0)] [string] $TaskName)
    CallStandIn $PSCmdlet
}

function Unregister-ScheduledTask {
    [CmdletBinding(SupportsShouldProcess, ConfirmImpact = 'High')]
    param([Parameter(Mandatory, Position = 0)] [string] $TaskName)
    if ($PSCmdlet.ShouldProcess($TaskName)) { CallStandIn $PSCmdlet -Without Confirm }
}
