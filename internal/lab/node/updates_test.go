package node_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubenode/packer-plugin-kubenode/internal/lab/node"
	"github.com/kubenode/packer-plugin-kubenode/internal/lab/tools"
	"github.com/kubenode/packer-plugin-kubenode/internal/lab/windows/state"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
)

const updatePolicy = `HKLM\SOFTWARE\Policies\Microsoft\Windows\WindowsUpdate`

type updateFile struct {
	name string
	state.UpdateFile
}

// startWithUpdates returns a guest whose plan has only the steps for updates, and pins the files.
func startWithUpdates(t *testing.T, image string, set map[string]string, files ...updateFile) systemGuest {
	t.Helper()
	var urls []string
	for _, file := range files {
		urls = append(urls, fmt.Sprintf("https://files.test/%s#sha256=%x", file.name, sha256.Sum256(file.Bytes())))
	}
	set["windows_updates_files"] = strings.Join(urls, ",")
	g := systemGuest{node.Start(t, node.Options{Image: image, Set: set}), t}
	for _, file := range files {
		g.Mirror.Add("files.test/"+file.name, file.Bytes())
	}
	g.Plan.Steps, g.Plan.Specs = stepsNamed(g.Plan.Steps, "windows-update-files", "windows-updates"), nil
	return g
}

func (g systemGuest) wantFailure(parts ...string) {
	g.t.Helper()
	_, err := g.Prepare()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			g.t.Fatalf("got %v, want %q", err, part)
		}
	}
}

func (g systemGuest) wantUpdates(want ...string) {
	g.t.Helper()
	installed := systemPart[state.UpdateAgent](g, state.UpdatesPart).Installed
	if slices.Sort(installed); !slices.Equal(installed, want) {
		g.t.Errorf("the installed updates are %v, want %v", installed, want)
	}
	if _, err := os.Stat(g.Path(`C:\kubenode-build\updates`)); err == nil {
		g.t.Error("the updates' files are left")
	}
}

func (g systemGuest) script(name string) *plan.Script {
	g.t.Helper()
	for _, step := range g.Plan.Steps {
		for _, resource := range step.Resources {
			if script, ok := resource.(*plan.Script); ok && script.Name == name {
				return script
			}
		}
	}
	g.t.Fatalf("the plan has no script %s", name)
	return nil
}

func TestUpdatesComeFromFilesAndFromWSUS(t *testing.T) {
	tools.OnlyInFull(t)
	const build, own = "20348", "http://own.lab.test"
	g := startWithUpdates(t, "windows-2022", map[string]string{
		"windows_updates_categories": "*", "windows_updates_server": state.WSUSServer + "/", "windows_updates_group": state.WSUSGroup,
	},
		updateFile{"stack.CAB", state.UpdateFile{KB: "9000010", Build: build}},
		// Its name has no KB, so wusa itself is asked after the restart.
		updateFile{"cumulative.msu", state.UpdateFile{KB: "9000011", Build: build, Stack: "9000010", NeedsReboot: true}},
		updateFile{"old.msu", state.UpdateFile{KB: "9000012", Build: build, ReplacedBy: "9000011"}},
	)
	g.wantOutput("reg add "+updatePolicy+" /v WUServer /d "+own+" /f", "")
	g.wantFailure("old.msu does not apply", "windows_updates_allow_missing")

	g.script("old.msu").Parameters["Missing"] = "Warn"
	g.script("Install-WindowsUpdate.ps1").Parameters["Server"] = "http://mistyped.lab.test"
	g.wantFailure("0x8024402C (http://mistyped.lab.test cannot be reached")
	g.wantOutput("reg query "+updatePolicy+" /v WUServer", own)

	g.script("Install-WindowsUpdate.ps1").Parameters["Server"] = state.WSUSServer
	changeSystem(g, state.UpdatesPart, func(agent *state.UpdateAgent) { agent.Busy = 2 })
	g.prepare()
	g.wantUpdates("9000001", "9000005", "9000010", "9000011")
	for key, want := range map[string]string{updatePolicy: "REG_SZ " + own, `HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\WindowsUpdate`: ""} {
		result, err := g.Command(t.Context(), "reg query "+key+" /s")
		g.must(err)
		if left := strings.Join(strings.Fields(result.Stdout), " "); strings.Count(left, "REG_") != strings.Count(want, "REG_") || !strings.Contains(left, want) {
			t.Errorf("%s has %s", key, left)
		}
	}
}

func TestServer2025TakesACheckpointFromBesideItsUpdate(t *testing.T) {
	tools.OnlyInFull(t)
	const build = "26100"
	g := startWithUpdates(t, "windows-2025", map[string]string{},
		updateFile{"windows11.0-kb9000020-x64_ab12.msu", state.UpdateFile{KB: "9000020", Build: build, Checkpoint: "5043080", NeedsReboot: true}},
		updateFile{"windows11.0-kb9000021-x64-ndp481_cd34.msu", state.UpdateFile{KB: "9000021", Build: build}},
		updateFile{"windows11.0-kb5043080-x64_ef56.msu", state.UpdateFile{KB: "5043080", Build: build, NeedsReboot: true}},
	)
	all := g.Plan.Steps[0].Resources
	g.Plan.Steps[0].Resources = slices.Delete(slices.Clone(all), 2, 3)
	g.wantFailure("0x800F0838", "It needs its checkpoints")
	g.Plan.Steps[0].Resources = all
	if reboots := g.prepare().Reboots; len(reboots) != 1 {
		t.Errorf("want one restart for the update and its checkpoint, got %+v", reboots)
	}
	g.wantUpdates("5043080", "9000020", "9000021")
}
