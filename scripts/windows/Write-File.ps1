# Writes files, each given as its Path and its Content in base64.
param(
    [Parameter(Mandatory)][object[]]$Files
)
$ErrorActionPreference = 'Stop'
foreach ($file in $Files) {
    [void][IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($file.Path))
    [IO.File]::WriteAllBytes($file.Path, [Convert]::FromBase64String($file.Content))
}
