# Leaves a file, or a folder and all that it will hold, to SYSTEM and the administrators.
param(
    [Parameter(Mandatory)][string]$Path
)
$inheritance = if (Test-Path -LiteralPath $Path -PathType Container) { 'OICI' }
$acl = Get-Acl -LiteralPath $Path
$acl.SetSecurityDescriptorSddlForm("D:P(A;$inheritance;FA;;;SY)(A;$inheritance;FA;;;BA)", 'Access')
Set-Acl -LiteralPath $Path -AclObject $acl
