package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/kubenode/packer-plugin-kubenode/internal/cleanup"
	"github.com/kubenode/packer-plugin-kubenode/internal/drivers"
	"github.com/kubenode/packer-plugin-kubenode/internal/lock"
	"github.com/kubenode/packer-plugin-kubenode/internal/matrix"
	"github.com/kubenode/packer-plugin-kubenode/internal/packerrun"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/publish"
	"github.com/kubenode/packer-plugin-kubenode/internal/target"
)

// nightly is one build of a matrix.
type nightly struct {
	matrix.Build
	locking
	outputDir string
	// publishing is the target's settings for the build, and over them those for publishing.
	publishing map[string]string
	driver     platform.Driver
}

func newNightly(cmd *cobra.Command, build matrix.Build) (*nightly, error) {
	n := &nightly{Build: build, outputDir: cmp.Or(build.Set["output_directory"], filepath.Join("output", build.Name))}
	n.on, n.Lock = build.Target, cmp.Or(build.Lock, build.Set["lock"])
	for name, value := range build.Set {
		n.set = append(n.set, name+"="+value)
	}
	n.set = append(n.set, "output_directory="+n.outputDir, "lock="+n.Lock, "variant="+n.variant())
	if err := n.begin(cmd, build.Image); err != nil {
		return nil, err
	}
	if n.planned.unsupported != nil {
		return nil, n.planned.unsupported
	}
	on := target.Target{Name: build.Target, Platform: build.Platform}
	n.publishing = maps.Clone(n.planned.platform)
	maps.Copy(n.publishing, build.Publish)
	config, err := drivers.Configure(on, n.publishing)
	if err != nil {
		return nil, err
	}
	n.hidden = append(n.hidden, config.Secrets()...)
	n.driver = config.NewDriver(platform.Host{Report: n.store.Client.Reporter, OutputDir: n.outputDir, Fetch: n.store.Fetch})
	return n, nil
}

// variant keeps two builds of one recipe from succeeding each other.
func (n *nightly) variant() string { return cmp.Or(n.Set["variant"], n.Name) }

// published returns the ID of a published image with the same inputs, if there is one.
func (n *nightly) published(ctx context.Context) (id string, err error) {
	p := n.planned.plan
	request := lock.Request{Plan: p, Secrets: n.planned.secrets, FindSource: lock.SourceOn(n.driver, p)}
	if n.Lock != "" {
		if request.Lock, err = lock.Read(n.Lock); err != nil {
			return "", err
		}
	}
	inputs, err := lock.Resolve(ctx, n.store, request)
	if err != nil {
		return "", err
	}
	resources, err := n.driver.List(ctx)
	if err != nil {
		return "", err
	}
	product := platform.ProductOf(p)
	product.Variant = n.variant()
	return publish.Current(resources, product.Series(n.Target), inputs.Digest), nil
}

func (n *nightly) buildAndPublish(cmd *cobra.Command) error {
	if err := (packerrun.Run{
		Verb: "build", Template: n.planned.template, Image: n.Image, Values: n.planned.values, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
	}).Do(cmd.Context()); err != nil {
		return err
	}
	if _, publishes := n.driver.(platform.Publisher); !publishes {
		return nil
	}
	image, err := publish.Request{Manifest: n.outputDir, Set: n.publishing, Report: n.store.Client.Reporter, Configure: drivers.Configure}.Publish(cmd.Context())
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), "Published", image.ID)
	}
	return err
}

func (n *nightly) cleanUp(cmd *cobra.Command, s sweep) (err error) {
	if s.builds, err = cleanup.Recorded(n.outputDir); err != nil {
		return err
	}
	return s.run(cmd, n.driver)
}
