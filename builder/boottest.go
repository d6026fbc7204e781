package builder

import (
	"context"
	"fmt"
	"time"

	"github.com/kubenode/packer-plugin-kubenode/internal/boottest"
	"github.com/kubenode/packer-plugin-kubenode/internal/manifest"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
)

// bootTest starts a node from the captured image, and checks its first boot. extra goes into the node's user data.
// then, if set, gets the node once those checks have passed, before it is removed.
func (b *Build) bootTest(ctx context.Context, extra boottest.Extra, then func(context.Context, *boottest.Node) error) (err error) {
	b.reporter.Say("Testing that the image boots")
	started := time.Now()
	test, m, err := b.newNode(extra)
	if err != nil {
		return err
	}
	defer func() { b.remove(m, "boot-test-console", err != nil) }()
	if err := b.power(ctx, m); err != nil {
		return fmt.Errorf("no machine could be started from the captured image: %w", err)
	}

	node, err := test.Run(ctx, boottest.Target{
		Endpoint: m.endpoint, HostPorts: b.Config.HostPorts, Timeout: b.Config.ConnectTimeout, Stopped: b.stopped(m),
	})
	if node != nil {
		m.conn = node.Conn
		defer func() {
			if err != nil && ctx.Err() == nil {
				b.saveFirstBootLog(ctx, node)
			}
		}()
		for _, check := range node.Checks {
			b.reporter.Say("  %s: %s", check.Name, check.Outcome)
		}
	}
	if err != nil {
		return fmt.Errorf("the image failed its boot test, and is discarded: %w", err)
	}
	b.manifest.Evidence.Booted = true
	b.manifest.Evidence.BootTest = &manifest.BootTest{
		Started: started.UTC(), Seconds: time.Since(started).Round(time.Millisecond).Seconds(), Checks: node.Checks,
	}
	b.reporter.Say("The image boots: %s passed all %d checks", node.Name, len(node.Checks))
	if then == nil {
		return nil
	}
	return then(ctx, node)
}

func (b *Build) newNode(extra boottest.Extra) (*boottest.Test, *machine, error) {
	var built boottest.Identity
	if err := b.folder.Identity(&built); err != nil {
		return nil, nil, fmt.Errorf("kubenode-seal left no record of the machine for the boot test: %w", err)
	}
	test, err := boottest.ForPlan(b.Planned.Plan, built, b.machine.credentials)
	if err != nil {
		return nil, nil, err
	}
	b.hide(test.Secrets())
	userData, err := test.UserData(extra)
	spec := platform.NewSpec(b.Planned.Plan, b.Config.Variant, platform.NewID(), b.Planned.Started)
	spec.Source, spec.Node = b.machine.spec.Source, &platform.Node{Image: b.manifest.Captured, UserData: userData}
	return test, &machine{spec: spec}, err
}

func (b *Build) saveFirstBootLog(ctx context.Context, node *boottest.Node) {
	text, err := node.FirstBootLog(ctx)
	if err != nil {
		b.reporter.Warn("The node's first-boot log could not be read: %v", err)
		return
	}
	b.reporter.Say("%s", manifest.SaveLog(b.Planned.OutputDir, "first-boot", text, b.Secrets))
}
