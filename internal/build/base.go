package build

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubenode/packer-plugin-kubenode/internal/build/bases"
	"github.com/kubenode/packer-plugin-kubenode/internal/build/evidence"
	"github.com/kubenode/packer-plugin-kubenode/internal/manifest"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform/settings"
)

// planBase computes the key of the base, if the build has one, from the resolved inputs.
func (r *run) planBase() (err error) {
	if r.planned.Part != evidence.FromBase {
		return nil
	}
	userDataFile, _ := settings.Given(r.platform)[platform.UserDataFile].(string)
	r.baseKey, err = bases.Request{
		Plan: r.planned.Plan, Secrets: r.planned.Secrets, Inputs: r.planned.Inputs, Source: r.machine.spec.Source,
		Platform: r.baseSettings, Place: r.machines.Place, UserDataFile: userDataFile, Patches: r.config.BaseLayerPatches,
	}.Key()
	if err == nil && r.base != nil && r.base.Key != r.baseKey {
		return fmt.Errorf("cannot resume on %s, since what its base was made from has changed: its steps, its user data, base_layer_patches "+
			"or kubenode's version. Undo that, or build without resuming", r.machine.spec.ID)
	}
	return err
}

// choosePart follows the setting, unless the machine is a kept one, which is as it was made.
func (r *run) choosePart() {
	switch {
	case r.kept != nil:
		if r.base = r.kept.Base; r.base != nil {
			r.planned.Part = evidence.FromBase
		}
	case !r.config.BaseLayer:
	default:
		if why := bases.Obstacle(r.planned.Plan, r.planned.Secrets); why != "" {
			r.reporter.Warn("This build uses no base, since %s", why)
		} else {
			r.planned.Part, r.machine.spec.UsesBase = evidence.FromBase, true
		}
	}
}

// startFromBase finds or makes the base, and has the build's machine start from it.
func (r *run) startFromBase(ctx context.Context) error {
	unlock, err := bases.Lock(ctx, r.baseKey, r.reporter)
	if err != nil {
		return err
	}
	defer unlock()
	resources, err := platform.ListBases(ctx, r.driver)
	if err != nil {
		return fmt.Errorf("looking for a base: %w", err)
	}
	base, found := bases.Find(resources, r.baseKey, r.config.BaseLayerMaxAge, time.Now())
	if !found {
		if base, err = r.makeBase(ctx); err != nil {
			return fmt.Errorf("making the base: %w", err)
		}
	}
	r.reporter.Say("Starting from the base %s, with the updates of %s", base.Image.ID, base.Created.Format("2006-01-02 15:04 UTC"))
	r.machine.spec.Base, r.machine.spec.Tags[platform.TagFromBase] = base.Image, base.Build
	r.base = r.describeBase(base, found)
	return nil
}

// makeBase runs the pipeline's own stages on a machine of its own, which is never kept and runs no other provisioner.
func (r *run) makeBase(ctx context.Context) (base platform.Base, err error) {
	b := &run{Build: r.Build, Options: r.Options, reporter: r.reporter, store: r.store, driver: r.driver, machines: r.machines}
	b.Provision, b.config.KeepOnFailure, b.planned.Part = nil, false, evidence.ForBase
	defer func() { r.leaks = append(r.leaks, b.leaks...) }()
	if b.machine, err = b.newMachine(); err != nil {
		return base, err
	}
	spec := &b.machine.spec
	*spec = spec.AsBase(r.baseKey, spec.Product.BaseSeries(r.planned.Plan.Target), time.Now())
	spec.Source = r.machine.spec.Source
	r.reporter.Say("Making the base %s as %s", r.baseKey, spec.ID)
	if b.records, err = evidence.Open(r.RunID, spec.ID); err != nil {
		return base, err
	}
	defer func() { _ = b.records.Remove() }()
	if err := b.beginRecords(); err != nil {
		return base, err
	}
	err = RunStages(ctx, []Stage{
		{Run: b.launch, Cleanup: b.release},
		{Run: b.provision},
		{Run: func(ctx context.Context) (err error) {
			base, err = b.captureBase(ctx)
			return err
		}},
	})
	return base, err
}

// captureBase changes the image's role last, in one request. Until then no build takes it, and cleanup removes it.
func (r *run) captureBase(ctx context.Context) (platform.Base, error) {
	image, err := r.captureSealed(ctx)
	if err != nil {
		return platform.Base{}, err
	}
	spec := r.machine.spec
	mark, _ := platform.ReadTags(spec.ImageTags)
	// A base that took longer than its age must not look long expired to prune before this build has started from it.
	expires := slices.MaxFunc([]time.Time{mark.Created.Add(r.config.BaseLayerMaxAge), time.Now().UTC().Truncate(time.Second)}, time.Time.Compare)
	if err := r.driver.Retag(ctx, image, platform.FinishedBase(expires)); err != nil {
		r.discard(ctx, image)
		return platform.Base{}, err
	}
	return platform.Base{BuildTags: mark, Resource: platform.Resource{Image: &image}, Key: spec.ImageTags[platform.TagBase], Expires: expires}, nil
}

// describeBase needs no record of the base's build: a base with this key had this plan's steps and downloads.
func (r *run) describeBase(base platform.Base, reused bool) *manifest.Base {
	described := &manifest.Base{
		ID: base.Image.ID, Build: base.Build, Key: base.Key, Created: base.Created, Expires: base.Expires,
		Patches: r.config.BaseLayerPatches, Reused: reused,
	}
	steps := r.planned.Inputs.Apply(r.planned.Plan).ForBase().StepsIn(plan.Prepare)
	for _, step := range steps {
		described.Steps = append(described.Steps, step.Name)
	}
	for _, stored := range storedArtifacts(r.planned.Inputs.Pinned()) {
		if slices.ContainsFunc(plan.Artifacts(steps), func(a *plan.Artifact) bool { return a.SHA256 == stored.SHA256 }) {
			described.Artifacts = append(described.Artifacts, stored)
		}
	}
	return described
}

// adviseOnBase is for a failed build: every later one would start from the same base.
func (r *run) adviseOnBase(failure error) error {
	if r.base == nil || r.config.Keeps() || errors.Is(failure, ErrCancelled) || errors.Is(failure, context.Canceled) {
		return failure
	}
	return fmt.Errorf("%w\n\nThe machine started from the base %s, which stays. If that is at fault, set base_layer to false, or delete it: %s",
		failure, r.base.ID, r.machines.CleanupCommand(r.base.Build))
}
