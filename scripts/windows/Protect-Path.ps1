# Leaves a file, or a folder and all that it will hold, to SYSTEM and the administrators.
param(
    [Parameter(Mandatory)][string]$Path,
    # What other users may still do.
    [ValidateSet('Nothing', 'ReadAndExecute')][string]$Users = 'Nothing'
)
$inheritance = if (Test-Path -LiteralPath $Path -PathType Container) { 'OICI' }
$others = if ($Users -eq 'ReadAndExecute') { "(A;$inheritance;0x1200a9;;;BU)" }
$acl = Get-Acl -LiteralPath $Path
$acl.SetSecurityDescriptorSddlForm("D:P(A;$inheritance;FA;;;SY)(A;$inheritance;FA;;;BA)$others", 'Access')
Set-Acl -LiteralPath $Path -AclObject $acl
