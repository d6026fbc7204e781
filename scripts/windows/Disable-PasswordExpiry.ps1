# sshd refuses even a key once the account's password has expired, which by default is after 42 days.
& "$env:SystemRoot\System32\net.exe" accounts /maxpwage:unlimited
if ($LASTEXITCODE -ne 0) { throw "net accounts ended with $LASTEXITCODE." }
