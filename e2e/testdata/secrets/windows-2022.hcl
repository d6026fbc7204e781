# windows-2022, with a script and a check that print every secret that they get.
from = "windows-2022"

setting "licence" {
  type      = string
  default   = ""
  sensitive = true
}

setting "careless_failure" {
  type    = bool
  default = false
}

platform "azure" {
  tags = { team = env("PLANTED_TEAM", "none") }
}

step "careless" {
  before = ["proxy"]
  script {
    content = file("Write-Secrets.ps1")
    parameters = {
      Licence = setting.licence
      Token   = env("PLANTED_TOKEN", "")
      Url     = setting.ssh_source_url
      Fail    = setting.careless_failure
    }
  }
}

goss "careless" {
  vars    = { licence = setting.licence }
  content = <<-EOT
    file:
      'C:\{{ .Vars.licence }}':
        exists: false
  EOT
}
