package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/kubenode/packer-plugin-kubenode/internal/base/secret"
	"github.com/kubenode/packer-plugin-kubenode/internal/build/boottest"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform/drivers"
)

// planMemory is where garbage is collected more often again. The largest recipe takes about that much in any case.
const planMemory = 1536 << 20

func planCommand() *cobra.Command {
	var s selection
	var full, asJSON bool
	cmd := &cobra.Command{
		Use:   "plan IMAGE [--on TARGET]",
		Short: "Show what a build would do, without an account or a network",
		Example: "  kubenode plan windows-2022 --on azure-vhd --set kubernetes=1.35.1\n" +
			"  kubenode plan ./node.hcl --full\n  kubenode plan ./node.hcl --json",
		Args: oneImage,
		RunE: func(cmd *cobra.Command, args []string) error {
			// A third of the time would go into collecting garbage, in a process that is about to end.
			debug.SetGCPercent(400)
			debug.SetMemoryLimit(planMemory)
			p, err := s.planOffline(cmd, args[0])
			if err == nil && p.bootTest {
				err = badInput(boottest.CheckPlan(p.plan))
			}
			if err != nil {
				return err
			}
			text, err := p.show(secretsOf(cmd), full, asJSON)
			if err != nil {
				return err
			}
			if name := p.series.Name; name != "" {
				fmt.Fprintf(cmd.ErrOrStderr(), "%s.x stands for the newest patch of Kubernetes %[1]s, which a build looks up.\n", name)
			}
			_, err = verbatim(cmd.OutOrStdout()).Write(text)
			return err
		},
	}
	s.addFlags(cmd)
	cmd.Flags().BoolVar(&full, "full", false, "print every setting, resource and script, in place of the summary")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the whole plan as JSON")
	return cmd
}

// show returns the plan in one of its three forms, without its secrets. Those are the recipe's alone: the platform's
// password is not in the plan, and if it were "linux", masking that word would both garble the plan and reveal it.
func (p planned) show(all *secret.Set, full, asJSON bool) ([]byte, error) {
	masked, secrets := p.plan.Shown(p.secrets)
	shown := *masked
	shown.Platform = map[string]string{}
	maps.Copy(shown.Platform, p.plan.Platform)
	own := drivers.Fields(p.target)
	for name, typed := range p.ofBuild() {
		// The whole plan has the recipe's platform settings alone. The summary also has those that only --set gives.
		_, inRecipe := p.plan.Platform[name]
		if _, isOwn := own[name]; inRecipe || isOwn && !full && !asJSON {
			shown.Platform[name] = all.Redact(typed)
		}
	}
	text, err := secrets.RedactJSON(&shown)
	if text = []byte(p.series.Shown(string(text))); err != nil || asJSON {
		return text, err
	}
	// Redacting comes first, since the text forms break a secret of several lines apart, and shorten a long one.
	var redacted plan.Plan
	if err := json.Unmarshal(text, &redacted); err != nil {
		return nil, err
	}
	if full {
		return []byte(redacted.Text()), nil
	}
	outline, err := p.recipe.Outline(p.target, p.values.Settings)
	return []byte(summary(&redacted, outline)), err
}
