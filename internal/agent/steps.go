package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubenode/packer-plugin-kubenode/internal/agent/apply"
	"github.com/kubenode/packer-plugin-kubenode/internal/agent/job"
	"github.com/kubenode/packer-plugin-kubenode/internal/agent/journal"
	"github.com/kubenode/packer-plugin-kubenode/internal/base/atomicfile"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
)

// errRebooting ends this worker. The one after the restart goes on from the same resource.
var errRebooting = errors.New("the guest is restarting")

// finalReboot follows the plan's steps where one of them has left a restart pending. No recipe can use its name.
var finalReboot = plan.Step{
	Name: "(pending restart)", Description: "Restart, since a step after the last reboot asked for it",
	Resources: plan.Resources{&plan.Reboot{Limit: 3}},
}

func (w *worker) applySteps(ctx context.Context, steps []plan.Step, downloads *downloads) error {
	for _, step := range steps {
		if !w.state.Steps[step.Name].Done {
			for _, artifact := range plan.Artifacts([]plan.Step{step}) {
				downloads.start(*artifact)
			}
		}
	}
	for _, step := range steps {
		progress := w.state.Steps[step.Name]
		if progress.Done || (step.Name == finalReboot.Name && !progress.Started && len(w.rebootReasons(false)) == 0) {
			continue
		}
		w.step = step.Name
		if err := w.applyStep(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) applyStep(ctx context.Context, step plan.Step) error {
	if !w.state.Steps[step.Name].Started {
		if err := w.record(job.Event{Type: job.StepStarted, Step: step.Name, Text: step.Description}); err != nil {
			return err
		}
	}
	for i, resource := range step.Resources {
		key := step.Key(i)
		before := w.state.Resources[key]
		if before.Done {
			continue
		}
		if err := w.record(job.Event{Type: job.ResourceStarted, Step: step.Name, Resource: key, Text: plan.Describe(resource)}); err != nil {
			return err
		}
		outcome, err := w.applyOrResume(ctx, step, key, resource, before)
		if err != nil {
			return fmt.Errorf("%s: %w", plan.Describe(resource), err)
		}
		if err := w.record(job.Event{
			Type: job.ResourceDone, Step: step.Name, Resource: key, Changed: outcome.Changed, WantsReboot: outcome.WantsReboot,
		}); err != nil {
			return err
		}
	}
	return w.record(job.Event{Type: job.StepDone, Step: step.Name, Changed: w.state.Steps[step.Name].Changed})
}

// applyOrResume applies a resource, and compensates for an earlier attempt that was interrupted with an unknown
// outcome.
func (w *worker) applyOrResume(
	ctx context.Context, step plan.Step, key string, resource plan.Resource, before journal.Progress,
) (apply.Outcome, error) {
	if w.job.Plan.LeftByBase(step, resource) {
		return apply.Outcome{}, nil
	}
	if !before.Running {
		return w.applyResource(ctx, key, resource, false)
	}
	if err := apply.RemovePartial(resource); err != nil {
		return apply.Outcome{}, err
	}
	outcome, err := w.applyResource(ctx, key, resource, true)
	outcome.Changed = true
	// An installer asks for a restart only the first time, and that answer may be what was lost.
	switch resource.(type) {
	case *plan.Script, *plan.MSI:
		outcome.WantsReboot = outcome.WantsReboot || w.job.Plan.OS == plan.Windows && before.Boot == w.boot
	}
	return outcome, err
}

func (w *worker) applyResource(
	ctx context.Context, key string, resource plan.Resource, interrupted bool,
) (apply.Outcome, error) {
	switch r := resource.(type) {
	case *plan.Script:
		if r.Idempotent {
			return w.script(ctx, key, r, interrupted)
		}
		return w.once(key, r, func() (apply.Outcome, error) { return w.script(ctx, key, r, interrupted) })
	case *plan.Reboot:
		if r.Always {
			return w.once(key, r, func() (apply.Outcome, error) { return w.reboot(ctx, key, r) })
		}
		return w.reboot(ctx, key, r)
	}
	return w.guest.Apply(ctx, resource)
}

func (w *worker) script(ctx context.Context, key string, r *plan.Script, interrupted bool) (apply.Outcome, error) {
	if interrupted && !r.Repeatable && !r.Idempotent {
		return apply.Outcome{}, errors.New("it was interrupted by a restart or a crash, and may have done half its work. " +
			"To restart from a script, exit with 3010 or follow it with a reboot resource; if it is safe to run again, set repeatable = true")
	}
	if interrupted {
		w.inform(job.Event{Type: job.Output, Text: plan.Describe(r) + " was interrupted, and runs again, as its recipe allows"})
	}
	outcome, err := w.guest.Apply(ctx, r)
	count := w.state.Resources[key].Reboots
	switch {
	case err != nil || !outcome.WantsReboot || r.Restarts == 0:
		outcome.Changed = outcome.Changed || count > 0
		return outcome, err
	case count >= r.Restarts:
		return outcome, fmt.Errorf("it still asks for a restart after %d. Raise its restarts if that is expected", count)
	}
	return outcome, w.restart(ctx, key, plan.Describe(r))
}

// once runs a resource that leaves no state to check. A later job on this guest repeats it only if its definition has
// changed.
func (w *worker) once(key string, resource plan.Resource, do func() (apply.Outcome, error)) (apply.Outcome, error) {
	fields, err := json.Marshal(resource)
	if err != nil {
		return apply.Outcome{}, err
	}
	marker := filepath.Join(w.Home, "done", apply.Digest(key+string(fields)))
	if _, err := os.Stat(marker); err == nil {
		return apply.Outcome{}, nil
	}
	outcome, err := do()
	if err != nil {
		return outcome, err
	}
	return outcome, atomicfile.WriteBytes(marker, 0o600, nil)
}

func (w *worker) reboot(ctx context.Context, key string, r *plan.Reboot) (apply.Outcome, error) {
	count := w.state.Resources[key].Reboots
	reasons := w.rebootReasons(count == 0 && w.state.Changed)
	if r.Always && count == 0 {
		reasons = append(reasons, "the recipe")
	}
	why := strings.Join(reasons, ", ")
	switch {
	case len(reasons) == 0:
		return apply.Outcome{Changed: count > 0}, nil
	case count >= r.Limit:
		return apply.Outcome{}, fmt.Errorf("%s still asks for a restart after %d. Raise the reboot's limit if that is expected", why, count)
	}
	return apply.Outcome{}, w.restart(ctx, key, why)
}

func (w *worker) restart(ctx context.Context, key, why string) error {
	if err := w.record(job.Event{Type: job.Rebooting, Step: w.step, Resource: key, Boot: w.boot, Text: why}); err != nil {
		return err
	}
	if err := w.Machine.Reboot(ctx); err != nil {
		return err
	}
	return errRebooting
}

func (w *worker) rebootReasons(withRenames bool) []string {
	pending := w.Machine.PendingReboot()
	reasons := pending.Servicing
	if w.state.WantsReboot {
		reasons = append(reasons, "an earlier step")
	}
	if withRenames && pending.Renames {
		reasons = append(reasons, "files to be replaced")
	}
	return reasons
}
