package recipe

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan/target"
)

func layeredPlan(t *testing.T, text string) (*plan.Plan, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "layered.hcl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	p, _, err := Compile(path, target.AMI, nil)
	return p, err
}

// Each step that a build undoes at sealing must be undone in a base too, or the base would keep a proxy or a login.
var undoneBy = map[string][]string{
	"proxy": {"forget-proxy"}, "register": {"unregister-base"}, "pause-nullboot": {"resume-nullboot"},
	"features": {"forget-build", "forget-host-keys"}, "first-boot": {"generalize"},
}

func TestBuiltInImagesHaveOneSealedBaseForAllKubernetesVersions(t *testing.T) {
	proxy := "http://proxy.example:3128"
	for image, targets := range map[string][]target.Target{
		"windows-2019": {target.AMI, target.OVA}, "windows-2025": {target.AzureSIG, target.GCE, target.QEMU},
		"debian-12": {target.QEMU, target.GCE}, "ubuntu-2404": {target.AzureSIG, target.OVA}, "rhel-9": {target.AMI},
	} {
		r, err := Load(image)
		if err != nil {
			t.Fatal(err)
		}
		for _, on := range targets {
			var bases []string
			for _, version := range []string{"1.33.5", "1.35.0"} {
				p, _, err := r.Plan(on, map[string]string{"kubernetes": version, "https_proxy": proxy})
				if err != nil || p.NoBase != "" {
					t.Fatalf("%s on %s: %v, %+v", image, on.Name, err, p)
				}
				base := p.ForBase()
				has := func(name string) bool {
					return slices.ContainsFunc(base.Steps, func(s plan.Step) bool { return s.Name == name })
				}
				for step, undoers := range undoneBy {
					if has(step) && slices.ContainsFunc(undoers, func(name string) bool { return !has(name) }) {
						t.Errorf("%s on %s: the base has %s, and not all of %v", image, on.Name, step, undoers)
					}
				}
				if p.OS == plan.Windows && (has("sysprep") || has("sysprep-base") == (on == target.OVA)) {
					t.Errorf("%s on %s: the base is not generalized as the platform's source is", image, on.Name)
				}
				text, _ := json.Marshal(base.StepsIn(plan.Prepare, plan.Generalize))
				if strings.Contains(string(text), "Cloudbase") {
					t.Errorf("%s on %s: the base counts on cloudbase-init", image, on.Name)
				}
				text, _ = json.Marshal(base.Steps)
				bases = append(bases, string(text))
			}
			if bases[0] != bases[1] {
				t.Errorf("%s on %s: the base depends on Kubernetes", image, on.Name)
			}
		}
	}
}

func TestAUsersStepDecidesWhetherThereIsABase(t *testing.T) {
	for attributes, want := range map[string]string{
		`after = ["features"]`:                          "",
		`before = ["reboot"]`:                           "",
		`before = ["features"]`:                         `the step "mine" must come before "features"`,
		"before = [\"features\"]\nlayer = \"both\"":     "",
		"before = [\"features\"]\nwhen = false":         "",
		`before = ["proxy"]`:                            "",
		`layer = "none"`:                                `layer = "none"`,
		"phase = \"seal\"\nbefore = [\"forget-build\"]": "",
	} {
		p, err := layeredPlan(t, "from = \"windows-2022\"\nstep \"mine\" {\n"+attributes+"\nscript { content = \"exit 0\" }\n}\n")
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(p.NoBase, want) || (want == "") != (p.NoBase == "") {
			t.Errorf("with %s: got %q, want %q", attributes, p.NoBase, want)
		}
	}
}

func TestABaseThatNothingSealsIsNone(t *testing.T) {
	p, err := layeredPlan(t, "from = \"debian-12\"\ndisable = [\"generalize\"]\nstep \"mine\" {\nphase = \"generalize\"\nscript { content = \"true\" }\n}\n")
	if err != nil || !strings.Contains(p.NoBase, "no step would seal it") {
		t.Errorf("got %v, %+v", err, p)
	}
}

func TestOnlyAUsersStepsMakeABuildRepeatTheWorkOfItsBase(t *testing.T) {
	step := func(p *plan.Plan, name string) plan.Step {
		return p.Steps[slices.IndexFunc(p.Steps, func(s plan.Step) bool { return s.Name == name })]
	}
	restarts := func(p *plan.Plan) bool { return step(p, "reboot").Resources[0].(*plan.Reboot).Always }
	installs := func(p *plan.Plan) bool { return !p.LeftByBase(step(p, "features"), step(p, "features").Resources[0]) }
	for text, again := range map[string]bool{
		`settings { additional_features = ["Telnet-Client"] }`:                    false,
		"step \"mine\" {\nwhen = false\nscript { content = \"exit 0\" }\n}":       false,
		"step \"mine\" {\nscript { content = \"exit 0\" }\n}":                     true,
		"step \"defender\" {\nreplace = true\nscript { content = \"exit 0\" }\n}": true,
	} {
		p, err := layeredPlan(t, "from = \"windows-2022\"\n"+text)
		if err != nil {
			t.Fatal(err)
		}
		if rest := p.FromBase(); restarts(rest) != again || installs(rest) != again {
			t.Errorf("with %s, the build from the base restarts: %t, and installs features: %t", text, restarts(rest), installs(rest))
		}
		if restarts(p) || restarts(p.ForBase()) || !installs(p) || !installs(p.ForBase()) {
			t.Errorf("with %s, a machine from the source restarts without a reason, or gets no features", text)
		}
	}
}

func TestStockRepositoriesAreTurnedOffForGoodOnlyOnce(t *testing.T) {
	turnsOff := func(p *plan.Plan) bool {
		at := slices.IndexFunc(p.Steps, func(s plan.Step) bool { return s.Name == "repositories" })
		return slices.ContainsFunc(p.Clone().Steps[at].Resources, func(r plan.Resource) bool { return plan.KindOf(r) == "no_stock_repositories" })
	}
	for value, again := range map[string]bool{"off": false, "off_for_build": true} {
		p, _, err := Compile("rocky-9", target.AMI, map[string]string{
			"stock_repositories": value, "additional_repositories": `{ own = { url = "https://example.com/rpm", trusted = true } }`,
		})
		if err != nil {
			t.Fatal(err)
		}
		if turnsOff(p.FromBase()) != again || !turnsOff(p.ForBase()) || !turnsOff(p) {
			t.Errorf("with %s, the build from the base should turn them off again: %t", value, again)
		}
	}
}

func TestWrongLayersAreRefused(t *testing.T) {
	for body, want := range map[string]string{
		"layer = \"bsae\"\nscript { content = \"true\" }":                                                   `There is no layer "bsae"`,
		"layer = \"base\"\nphase = \"seal\"\ndownload {\nurl = \"https://example.com/a\"\npath = \"/a\"\n}": "only seals a base",
	} {
		if _, err := layeredPlan(t, "from = \"debian-12\"\nstep \"mine\" {\n"+body+"\n}\n"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
