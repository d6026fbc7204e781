param([string]$Licence, [string]$Token, [string]$Url, [string]$Fail)
$login = [Uri]::UnescapeDataString(([Uri]$env:HTTPS_PROXY).UserInfo)
$signature = [Uri]::UnescapeDataString(($Url -split 'sig=')[1])
foreach ($secret in $Licence, $Token, $login, $signature) {
    "plain: $secret"
    "escaped: $([Uri]::EscapeDataString($secret))"
    "basic: $([Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes("user:$secret")))"
    "command: $([Convert]::ToBase64String([Text.Encoding]::Unicode.GetBytes("echo $secret")))"
}
if ($Fail -eq 'true') { throw "$Url refused $Licence and $Token through $env:HTTPS_PROXY" }
