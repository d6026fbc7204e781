package builder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/packer-plugin-sdk/multistep"
	"github.com/hashicorp/packer-plugin-sdk/multistep/commonsteps"
	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	"github.com/kubenode/packer-plugin-kubenode/internal/artifact"
	"github.com/kubenode/packer-plugin-kubenode/internal/communicator"
	"github.com/kubenode/packer-plugin-kubenode/internal/evidence"
	"github.com/kubenode/packer-plugin-kubenode/internal/job"
	"github.com/kubenode/packer-plugin-kubenode/internal/jointest"
	"github.com/kubenode/packer-plugin-kubenode/internal/manifest"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/progress"
	"github.com/kubenode/packer-plugin-kubenode/internal/remote"
	"github.com/kubenode/packer-plugin-kubenode/internal/report"
	"github.com/kubenode/packer-plugin-kubenode/internal/secret"
	"github.com/kubenode/packer-plugin-kubenode/internal/settings"
	"github.com/kubenode/packer-plugin-kubenode/internal/version"
)

// Build is one run of a builder.
type Build struct {
	Config   *Config
	Planned  evidence.Build
	Platform platform.Config
	// Publishing is the recipe's settings for that, which the manifest keeps.
	Publishing map[string]string
	// Secrets are the platform's own credentials, and then the machines'.
	Secrets []string

	reporter progress.Reporter
	store    *artifact.Store
	driver   platform.Driver
	folder   *evidence.Folder
	machine  *machine
	cluster  *jointest.Cluster
	manifest manifest.Manifest
	// leaks are the failures to remove something.
	leaks []error
}

// Run is a builder's Run.
func (b *Build) Run(ctx context.Context, ui packersdk.Ui, hook packersdk.Hook) (packersdk.Artifact, error) {
	b.Planned.Started, b.Planned.OwnBuilder = time.Now(), true
	b.Planned.BootTest = !b.Config.SkipBootTest
	b.hide(b.Planned.Secrets)
	b.reporter = b.Planned.Reporter(func(line string) { ui.Say(b.redact(line)) })
	result, err := b.run(ctx, ui, hook)
	if err != nil {
		return nil, errors.New(b.redact(err.Error()))
	}
	return result, nil
}

func (b *Build) hide(secrets []string) {
	b.Secrets = append(b.Secrets, secrets...)
	packersdk.LogSecretFilter.Set(b.Secrets...)
}

func (b *Build) redact(text string) string { return secret.Values(b.Secrets).Redact(text) }

func (b *Build) run(ctx context.Context, ui packersdk.Ui, hook packersdk.Hook) (_ packersdk.Artifact, err error) {
	if b.store, err = artifact.NewStore(b.reporter); err != nil {
		return nil, err
	}
	b.driver = b.Platform.NewDriver(platform.Host{Report: b.reporter, OutputDir: b.Planned.OutputDir, Fetch: b.store.Fetch})
	if b.machine, err = b.newMachine(); err != nil {
		return nil, err
	}
	if b.folder, err = evidence.Open(b.Config.PackerBuildName, b.machine.spec.ID); err != nil {
		return nil, err
	}
	defer func() { _ = b.folder.Remove() }()

	state := new(multistep.BasicStateBag)
	state.Put("ui", ui)
	state.Put("hook", hook)
	commonsteps.NewRunner([]multistep.Step{
		&preflight{action{run: b.preflight}},
		&launch{action{run: func(ctx context.Context) error { return b.launch(ctx, state) }, undo: b.release}},
		&commonsteps.StepProvision{},
		&capture{action{run: b.capture}},
	}, b.Config.PackerConfig, ui).Run(ctx, state)

	err, _ = state.Get("error").(error)
	if _, halted := state.GetOk(multistep.StateHalted); err == nil && (halted || b.manifest.Captured.ID == "") {
		err = errors.New("the build was cancelled")
	}
	if err == nil && b.Planned.BootTest {
		err = b.testImage(ctx)
	}
	if err == nil {
		err = b.driver.Retag(ctx, b.manifest.Captured, platform.RoleImage.Tag())
	}
	if err == nil {
		b.manifest.Finished = time.Now().UTC()
		err = b.manifest.Write(b.Planned.OutputDir, b.Secrets)
	}
	if err != nil {
		b.discardImage(ctx)
		return nil, errors.Join(err, errors.Join(b.leaks...))
	}
	if err := report.Write(filepath.Join(b.Planned.OutputDir, manifest.FileName)); err != nil {
		b.leaks = append(b.leaks, fmt.Errorf("its reports were not: %w", err))
	}
	if b.leaks != nil {
		return nil, fmt.Errorf("the image %s was built, and its manifest written, but %w", b.manifest.Captured.ID, errors.Join(b.leaks...))
	}
	b.reporter.Say("Built %s", b.manifest.Captured.ID)
	return &result{manifest: b.manifest, dir: b.Planned.OutputDir, driver: b.driver}, nil
}

func (b *Build) launch(ctx context.Context, state multistep.StateBag) error {
	if err := b.start(ctx, b.machine); err != nil {
		return err
	}
	os, access := b.Planned.Plan.OS, b.machine.spec.Access
	state.Put("communicator", communicator.New(ctx, b.machine.conn, os))
	state.Put("instance_id", b.machine.spec.ID)
	state.Put("generated_data", map[string]any{
		"Host": b.machine.endpoint.Host, "Port": b.machine.endpoint.Port, "User": access.User,
		"Password": access.Password, "WinRMPassword": access.Password,
		"ConnType": map[plan.OS]string{plan.Windows: "winrm", plan.Linux: "ssh"}[os],
	})
	return nil
}

func (b *Build) release(failed bool) { b.remove(b.machine, "console", failed) }

func (b *Build) capture(ctx context.Context) error {
	p := b.Planned.Plan
	m := manifest.Manifest{
		Format: manifest.Format, Rehearsal: b.Config.Rehearsal, Kubenode: version.Version, Build: b.machine.spec.ID,
		Image: p.Image, Target: p.Target, OS: string(p.OS), Started: b.Planned.Started.UTC(), Settings: p.Settings,
		PlanDigest: b.Planned.Digest, Source: b.machine.spec.Source, Artifacts: b.Planned.Artifacts,
		Evidence: manifest.Evidence{Reboots: []remote.Reboot{}, Sealed: true},
		Name:     b.machine.spec.ImageName, Product: b.machine.spec.Product, Tags: maps.Clone(b.machine.spec.ImageTags), Place: settings.Places(b.Platform),
	}
	m.Lock, m.Bundled = b.Planned.Lock, b.Planned.Bundled
	maps.Copy(m.Place, b.Publishing)
	maps.Copy(m.Tags, platform.RoleImage.Tag())
	for _, kind := range []job.Kind{job.Prepare, job.Validate, job.Seal} {
		result, err := b.folder.Require(kind, b.Planned)
		if err != nil {
			return fmt.Errorf("refusing to capture: %w", err)
		}
		m.Steps, m.Evidence.Reboots = slices.Concat(m.Steps, result.Steps), append(m.Evidence.Reboots, result.Reboots...)
		m.Evidence.ChecksPassed += len(result.Checks)
		m.Checks, m.Components = append(m.Checks, result.Checks...), append(m.Components, result.Components...)
	}
	b.reporter.Say("Capturing, once the guest has powered off")
	image, err := b.driver.Capture(ctx, b.machine.spec)
	if err != nil {
		return err
	}
	m.Captured = image
	b.manifest = m
	return nil
}

// discardImage removes an image that was captured but not proven to the end.
func (b *Build) discardImage(ctx context.Context) {
	if image := b.manifest.Captured; image.ID != "" {
		if err := b.driver.DeleteImage(context.WithoutCancel(ctx), image); err != nil {
			b.leaks = append(b.leaks, fmt.Errorf("the unproven image %s could not be deleted: %w", image.ID, err))
		}
	}
}
