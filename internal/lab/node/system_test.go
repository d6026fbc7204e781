package node_test

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubenode/packer-plugin-kubenode/internal/agent/job"
	"github.com/kubenode/packer-plugin-kubenode/internal/guest/remote"
	"github.com/kubenode/packer-plugin-kubenode/internal/lab/node"
	"github.com/kubenode/packer-plugin-kubenode/internal/lab/tools"
	"github.com/kubenode/packer-plugin-kubenode/internal/lab/windows/state"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
)

const openSSHRelease = "https://github.com/PowerShell/Win32-OpenSSH/releases/download/v9.8.3.0p2-Preview/OpenSSH-Win64.zip"

var systemSteps = []string{
	"ca-certificates", "proxy", "no-automatic-updates", "features", "openssh", "registry-fixes", "dynamic-ports", "defender", "reboot",
	"windows-updates", "additional-files", "debug-tools", "sshd", "forget-proxy",
}

// systemGuest is a guest whose plan holds only Windows' own steps and checks.
type systemGuest struct {
	*node.Node
	t *testing.T
}

func startSystem(t *testing.T, image string, set map[string]string) systemGuest {
	t.Helper()
	g := systemGuest{node.Start(t, node.Options{Image: image, Set: set}), t}
	g.Plan.Steps = stepsNamed(g.Plan.Steps, systemSteps...)
	g.Plan.Specs = slices.DeleteFunc(g.Plan.Specs, func(spec plan.Spec) bool { return spec.Name != "system" && spec.Name != "openssh" })
	return g
}

func stepsNamed(steps []plan.Step, names ...string) []plan.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(step plan.Step) bool { return !slices.Contains(names, step.Name) })
}

func (g systemGuest) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g systemGuest) prepare() remote.Result {
	g.t.Helper()
	result, err := g.Prepare()
	g.must(err)
	return result
}

func (g systemGuest) wantSettled() {
	g.t.Helper()
	again := g.prepare()
	if len(again.Reboots) > 0 || slices.ContainsFunc(again.Steps, func(step remote.Step) bool { return step.Changed }) {
		g.t.Errorf("a second prepare did something: %+v", again)
	}
	_, err := g.Validate()
	g.must(err)
}

func (g systemGuest) wantOutput(line, want string) {
	g.t.Helper()
	result, err := g.Command(g.t.Context(), line)
	g.must(err)
	if !strings.Contains(result.Stdout, want) {
		g.t.Errorf("%s gave %+v, want %q", line, result, want)
	}
}

func (g systemGuest) wantFile(path, want string) {
	g.t.Helper()
	if content, err := os.ReadFile(g.Path(path)); err != nil || string(content) != want {
		g.t.Errorf("%s holds %q (%v), want %q", path, content, err, want)
	}
}

func systemPart[T any](g systemGuest, name string) (part T) {
	g.t.Helper()
	s, err := g.State()
	g.must(err)
	g.must(state.Part(&s.System, name, func(stored *T) error {
		part = *stored
		return nil
	}))
	return part
}

func TestEverySystemSettingReachesTheGuest(t *testing.T) {
	tools.OnlyInFull(t)
	// Nothing connects to it: it lends its certificate, and an address of the test's own for the proxy.
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	authority, proxy := server.Certificate().Raw, server.Listener.Addr().String()
	proxyURL := "http://me:pa$s&w%25rd@" + proxy
	const odd = `C:\it's $HOME & 100% größer`
	g := startSystem(t, "windows-2019", map[string]string{
		"ca_certificates":             "Our root, größer\r\n" + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority})),
		"https_proxy":                 proxyURL,
		"no_proxy":                    ".corp.test",
		"additional_features":         "Telnet-Client,Hyper-V",
		"disable_hypervisor":          "true",
		"ssh_source_url":              openSSHRelease,
		"dynamic_port_start":          "33000",
		"defender_excluded_processes": odd + `\agent.exe`,
		"defender_excluded_paths":     odd,
		"windows_updates_categories":  "SecurityUpdates,Definition Updates",
		"windows_updates_kbs":         "KB9000003,9000001,kb" + state.BuiltInKB,
		"additional_executables":      fmt.Sprintf("https://files.test/my%%20tool.exe#sha256=%x", sha256.Sum256([]byte("tool"))),
		"additional_debug_files":      "https://files.test/trace.ps1?version=2",

		"additional_executables_destination_path": odd,
	})
	g.Mirror.Add("files.test/my tool.exe", []byte("tool"))
	g.Mirror.Add("files.test/trace.ps1", []byte("trace"))
	g.Plan.Steps = append(g.Plan.Steps, plan.Step{Name: "witness", Phase: plan.Prepare, Resources: plan.Resources{&plan.Script{
		Content: `if ($env:HTTPS_PROXY -cne '` + proxyURL + `') { throw 'The proxy did not reach the script.' }`, Timeout: "5m",
	}}})

	if reboots := g.prepare().Reboots; len(reboots) != 3 {
		t.Errorf("want a restart for the features and one for each of two updates, got %+v", reboots)
	}
	g.wantSettled()

	installed := systemPart[state.UpdateAgent](g, state.UpdatesPart).Installed
	if slices.Sort(installed); !slices.Equal(installed, []string{"9000001", "9000002", "9000003", "9000004"}) {
		t.Errorf("the installed updates are %v", installed)
	}
	if d := systemPart[state.Defender](g, state.DefenderPart); !slices.Contains(d.ExclusionProcess, odd+`\agent.exe`) || !slices.Equal(d.ExclusionPath, []string{odd}) {
		t.Errorf("Defender has %+v", d)
	}
	if ports := systemPart[state.DynamicPorts](g, state.DynamicPortsPart); ports != (state.DynamicPorts{Start: 33000, Count: 32536}) {
		t.Errorf("the dynamic ports are %+v", ports)
	}
	g.wantFile(odd+`\my tool.exe`, "tool")
	g.wantFile(`C:\k\debug\trace.ps1`, "trace")
	g.wantOutput("netsh winhttp show proxy", "https="+proxy)
	g.wantOutput(`reg query HKLM\SYSTEM\CurrentControlSet\Services\sshd /v ImagePath`, `C:\Program Files\OpenSSH\sshd.exe`)

	// The recipe's own sysprep needs cloudbase-init's answer file.
	g.Plan.Steps = append(g.Plan.Steps, plan.Step{Name: "sysprep", Phase: plan.Generalize, Resources: plan.Resources{&plan.Sysprep{Timeout: "5m"}}})
	disk, err := g.Seal()
	g.must(err)
	if f := disk.Features; f["TelnetClient"] != state.Installed || f["Microsoft-Hyper-V"] != state.Installed || f["Microsoft-Hyper-V-Online"] != state.Absent {
		t.Errorf("the features are %v", f)
	}
	if !slices.Contains(disk.Registry.Subkeys(`Software\Microsoft\SystemCertificates\Root\Certificates`), state.Thumbprint(authority)) {
		t.Error("the image does not trust the authority")
	}
	winHTTP, _ := disk.Registry.Value(`Software\Microsoft\Windows\CurrentVersion\Internet Settings\Connections`, "WinHttpSettings").([]byte)
	if len(winHTTP) == 0 || strings.Contains(string(winHTTP), proxy) {
		t.Errorf("WinHTTP's setting was not reset: %q", winHTTP)
	}
	for path, content := range disk.Files {
		if strings.Contains(string(content), proxy) {
			t.Errorf("%s names the proxy", path)
		}
	}
}

// failedChecks returns the names of the system spec's failures, as one text.
func (g systemGuest) failedChecks() string {
	g.t.Helper()
	checks, err := g.Validate()
	if len(checks) == 0 {
		g.t.Fatalf("no checks ran: %v", err)
	}
	var failed []string
	for _, check := range checks {
		if check.Spec == "system" && check.Outcome == job.Fail {
			failed = append(failed, check.Name)
		}
	}
	return strings.Join(failed, "\n")
}

func TestSystemStepsOnAnUnusualGuest(t *testing.T) {
	tools.OnlyInFull(t)
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	g := startSystem(t, "windows-2022", map[string]string{
		"windows_updates_kbs": "9000005", "windows_updates_restarts": "1", "http_proxy": server.URL,
	})
	all := g.Plan.Steps
	g.Plan.Steps = stepsNamed(all, "windows-updates")
	update := g.Plan.Steps[0].Resources[0].(*plan.Script)
	for _, c := range []struct {
		articles string
		want     []string
	}{
		{"9000005 9999999", []string{"Neither installed nor offered: KB9999999.", "windows_updates_allow_missing"}},
		{"9000006 9000007", []string{"(KB9000006) failed to download with 0x80240034", "(KB9000007) failed to install with 0x80070070 (the disk is full"}},
		{"9000001 9000002 9000003", []string{"still asks for a restart after 1"}},
	} {
		update.Parameters["Articles"] = c.articles
		_, err := g.Prepare()
		for _, want := range c.want {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("asking for %s gave %v, want %q", c.articles, err, want)
			}
		}
	}
	update.Parameters["Articles"], update.Parameters["Missing"] = "9999998", "Warn"
	g.prepare()
	if !strings.Contains(g.Log(), "Warning: Neither installed nor offered: KB9999998.") {
		t.Error("there was no warning of the missing update")
	}

	g.wantOutput("dism /Online /Disable-Feature /FeatureName:Windows-Defender /NoRestart", "completed successfully")
	own := strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	g.wantOutput("netsh winhttp set proxy proxy-server="+own, own)
	g.Plan.Steps = stepsNamed(all, "proxy", "defender")
	g.prepare()
	if failed := g.failedChecks(); strings.Contains(failed, "Defender") {
		t.Errorf("without Defender, these fail:\n%s", failed)
	}
	g.wantOutput("netsh winhttp show proxy", "http="+server.Listener.Addr().String())
	g.Plan.Steps = stepsNamed(all, "forget-proxy")
	g.Plan.Steps[0].Phase = plan.Prepare
	g.prepare()
	g.wantOutput("netsh winhttp show proxy", own)
}

// changeSystem edits one part of what the stand-ins of an idle guest remember.
func changeSystem[T any](g systemGuest, part string, change func(*T)) {
	g.t.Helper()
	system, err := state.Load(g.Path(state.File))
	g.must(err)
	g.must(state.Part(system, part, func(value *T) error { change(value); return nil }))
	g.must(system.Save(g.Path(state.File)))
}
