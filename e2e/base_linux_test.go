package e2e

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubenode/packer-plugin-kubenode/internal/lab/node"
	"github.com/kubenode/packer-plugin-kubenode/internal/lab/rehearsal"
	"github.com/kubenode/packer-plugin-kubenode/internal/lab/tools"
	"github.com/kubenode/packer-plugin-kubenode/internal/lab/windows"
	"github.com/kubenode/packer-plugin-kubenode/internal/manifest"
	"github.com/kubenode/packer-plugin-kubenode/internal/manifest/report"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan/target"
)

// secondKubernetes is what hack/setup/linux-second-kubernetes.sh adds to the mirror.
const secondKubernetes = "1.34.0"

// ranOnlyInTheBase wants that step in the base, and not in the build.
func ranOnlyInTheBase(t *testing.T, m *manifest.Manifest, name string) {
	t.Helper()
	if m.Base == nil || !slices.Contains(m.Base.Steps, name) || slices.ContainsFunc(m.Steps, func(s manifest.Step) bool { return s.Name == name }) {
		t.Fatalf("%s should have run in the base alone: %+v, %+v", name, m.Base, m.Steps)
	}
}

func TestTwoKubernetesVersionsJoinFromOneDebianBase(t *testing.T) {
	tools.NeverSampled(t)
	t.Parallel()
	qemuImg := tools.Need(t, "qemu-img")
	_, err := tools.Make(t.Context(), "second-kubernetes")
	must(t, err)
	b := onQEMU(t, "debian-12", map[string]string{"base_layer": "true"})

	var base *manifest.Base
	for i, version := range []string{b.Settings()["kubernetes"], secondKubernetes} {
		b.Set("kubernetes", version)
		m := b.succeeds()
		ranOnlyInTheBase(t, m, "upgrade")
		if join := m.Evidence.Join; !m.Evidence.Booted || join == nil || join.Kubelet != "v"+version || join.PodImage != rehearsal.TestImage {
			t.Errorf("the evidence of %s: %+v, %+v", version, m.Evidence, join)
		}
		if i == 0 {
			base = m.Base
		}
		if m.Base.ID != base.ID || m.Base.Reused != (i == 1) {
			t.Errorf("%s started from %+v, and the first build from %s", version, m.Base, base.ID)
		}
		t.Logf("Kubernetes %s took %s, of which %s before its own first step. The base was reused: %t", version,
			m.Finished.Sub(m.Started).Round(time.Second), m.Steps[0].Started.Sub(m.Started).Round(time.Second), m.Base.Reused)
	}

	raw := filepath.Join(t.TempDir(), "disk.raw")
	run(t, qemuImg, "convert", "-O", "raw", base.ID, raw)
	for request, c := range map[string]struct{ has, lacks string }{
		"stat /etc/machine-id":       {"Size: 0\n", "not found"},
		"ls /etc/ssh":                {"sshd_config", "ssh_host_"},
		"cat /etc/shadow":            {"root:", "kubenode"},
		"ls /var/lib/cloud":          {"..", "instance"},
		"ls /etc/apt/sources.list.d": {"..", "kubenode"},
		"ls /usr/bin":                {"socat", "kubelet"},
	} {
		_, answer, _ := strings.Cut(run(t, "/sbin/debugfs", "-R", request, raw+"?offset=1048576"), "\n")
		if !strings.Contains(answer, c.has) || strings.Contains(answer, c.lacks) {
			t.Errorf("in the base, %s should show %q and not %q:\n%s", request, c.has, c.lacks, answer)
		}
	}
}

// disks opens each of the cloud's images.
func (b *build) disks() (disks []*windows.Disk) {
	b.t.Helper()
	images, err := b.Cloud.Images(b.t.Context())
	must(b.t, err)
	for _, id := range images {
		content, err := b.Cloud.OpenDisk(b.t.Context(), id)
		must(b.t, err)
		disk, err := windows.ReadDisk(content)
		must(b.t, err)
		must(b.t, content.Close())
		disks = append(disks, disk)
	}
	return disks
}

func timesGeneralized(disk *windows.Disk) int {
	log, _ := disk.File(`C:\Windows\System32\Sysprep\Panther\setupact.log`)
	return bytes.Count(log, []byte("Successfully generalized"))
}

// isTaskRun is true of the services, with random names, in which the lab runs scheduled tasks.
func isTaskRun(service string) bool { return strings.HasPrefix(service, "task-") }

// contents is what two images of one plan have in common.
func contents(disk *windows.Disk) map[string]any {
	var rules []string
	for _, rule := range disk.Firewall {
		rules = append(rules, rule.Name)
	}
	slices.Sort(rules)
	return map[string]any{
		"files":    slices.Sorted(maps.Keys(disk.Files)),
		"services": slices.DeleteFunc(slices.Sorted(slices.Values(disk.Services)), isTaskRun),
		"features": disk.Features, "capabilities": disk.Capabilities, "firewall": rules,
	}
}

func checkNames(m *manifest.Manifest) (names []string) {
	for _, check := range m.Checks {
		names = append(names, check.Spec+" "+check.Name)
	}
	slices.Sort(names)
	return names
}

func TestAWindowsImageFromABaseEqualsOneFromScratch(t *testing.T) {
	tools.NeverSampled(t)
	t.Parallel()
	start := func(setting string) *build {
		return newBuild(t, rehearsal.Options{Target: target.AzureSIG, Image: "windows-2022", Set: map[string]string{
			"windows_updates_categories": "SecurityUpdates", setting: "true",
		}})
	}
	b := start("base_layer")
	layered := b.succeeds()
	ranOnlyInTheBase(t, layered, "windows-updates")
	b.wantWindowsJoined(layered)
	if slices.ContainsFunc(layered.Steps, func(s manifest.Step) bool { return s.Name == "reboot" && s.Changed }) {
		t.Error("the build from the base restarted without a reason")
	}
	if sbom, err := os.ReadFile(b.outputPath(manifest.SBOMName)); !bytes.Contains(sbom, []byte(layered.Base.ID)) {
		t.Errorf("the SBOM does not name the base: %v", err)
	}
	disks := b.disks()
	slices.SortFunc(disks, func(x, y *windows.Disk) int { return timesGeneralized(x) - timesGeneralized(y) })
	if len(disks) != 2 || timesGeneralized(disks[0]) != 1 || timesGeneralized(disks[1]) != 2 {
		t.Fatalf("want a base that was generalized once, and an image that was twice; got %d disks", len(disks))
	}
	password := (<-b.Guest()).Password
	for _, disk := range disks {
		node.WantSealed(t, disk, password)
	}
	if _, has := disks[0].File(`C:\k\kubelet.exe`); has || slices.Contains(disks[0].Services, "cloudbase-init") {
		t.Error("the base has a node's programs")
	}

	other := start("skip_boot_test")
	scratch := other.succeeds()
	for _, change := range report.Diff(scratch, layered) {
		if change.Section == "components" || change.Section == "steps" {
			t.Errorf("the manifests differ in %+v", change)
		}
	}
	if diff := cmp.Diff(checkNames(scratch), checkNames(layered)); diff != "" {
		t.Errorf("the checks differ (-scratch +base):\n%s", diff)
	}
	if diff := cmp.Diff(contents(other.capturedDisk()), contents(disks[1])); diff != "" {
		t.Errorf("the images differ (-scratch +base):\n%s", diff)
	}
}
