package builder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubenode/packer-plugin-kubenode/internal/access"
	"github.com/kubenode/packer-plugin-kubenode/internal/cleanup"
	"github.com/kubenode/packer-plugin-kubenode/internal/manifest"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/transport"
	"github.com/kubenode/packer-plugin-kubenode/internal/wait"
)

// machine is one temporary VM.
type machine struct {
	spec        platform.Spec
	credentials *access.Credentials
	endpoint    platform.Endpoint
	conn        transport.Conn
}

// console is a driver that sees its machines from the outside.
type console interface {
	ConsoleLog(id string) ([]byte, error)
	// Exited is closed when the machine has stopped.
	Exited(id string) <-chan struct{}
}

func (b *Build) newMachine() (*machine, error) {
	spec := platform.NewSpec(b.Planned.Plan, b.Config.Variant, platform.NewID(), b.Planned.Started)
	credentials, err := access.New(spec.OS, spec.ID, "kubenode")
	if err != nil {
		return nil, err
	}
	b.hide(credentials.Secrets())
	spec.Access = credentials.Access
	return &machine{spec: spec, credentials: credentials}, nil
}

// power launches the machine, and settles where to reach it.
func (b *Build) power(ctx context.Context, m *machine) error {
	b.reporter.Say("Starting the machine %s", m.spec.ID)
	if err := cleanup.Record(b.Planned.OutputDir, m.spec.ID); err != nil {
		return err
	}
	at, err := b.driver.Launch(ctx, m.spec)
	if err != nil {
		return err
	}
	m.endpoint = platform.Endpoint{Host: cmp.Or(b.Config.GuestHost, at.Host), Port: cmp.Or(b.Config.GuestPort, at.Port)}
	b.reporter.Say("Waiting for a login at %s:%d", m.endpoint.Host, m.endpoint.Port)
	return nil
}

// stopped is nil where the driver cannot tell.
func (b *Build) stopped(m *machine) <-chan struct{} {
	if c, ok := b.driver.(console); ok {
		return c.Exited(m.spec.ID)
	}
	return nil
}

// start launches the machine, unless it is a kept one, and waits until it accepts a login.
func (b *Build) start(ctx context.Context, m *machine) error {
	if b.kept != nil {
		b.reporter.Say("Waiting for a login at %s:%d", m.endpoint.Host, m.endpoint.Port)
	} else if err := b.power(ctx, m); err != nil {
		return err
	}
	m.conn = m.credentials.Connect(m.endpoint, b.Config.HostPorts)
	exited := b.stopped(m)
	// Until first boot has installed the pinned identity and the account, the guest refuses or looks like a stranger.
	var last error
	err := wait.Until(ctx, b.Config.ConnectTimeout, 2*time.Second, func() (bool, error) {
		select {
		case <-exited:
			return false, errors.New("the machine stopped before it accepted a login")
		default:
		}
		last = m.probe(ctx, min(b.Config.ConnectTimeout, 2*time.Minute))
		return last == nil, nil
	})
	if errors.Is(err, wait.ErrTimeout) {
		return fmt.Errorf("no login at %s:%d within the connect_timeout of %s: %w. Check that this host can reach that address",
			m.endpoint.Host, m.endpoint.Port, b.Config.ConnectTimeout, last)
	}
	return err
}

func (m *machine) probe(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var stderr bytes.Buffer
	code, err := m.conn.Run(ctx, transport.Command{Line: "exit 0", Stderr: &stderr})
	if err == nil && code != 0 {
		err = fmt.Errorf("%s (exit code %d)", strings.TrimSpace(stderr.String()), code)
	}
	return err
}

func (m *machine) disconnect() {
	if m.conn != nil {
		// A sealed guest has dropped the connection already.
		_ = m.conn.Close()
	}
}

// remove runs to its end even after Ctrl-C. The driver bounds it.
func (b *Build) remove(m *machine, logName string, failed bool) {
	m.disconnect()
	if c, ok := b.driver.(console); ok && failed {
		if text, err := c.ConsoleLog(m.spec.ID); err == nil {
			b.reporter.Say("%s", manifest.SaveLog(b.Planned.OutputDir, logName, string(text), b.Secrets))
		}
	}
	b.reporter.Say("Removing the machine %s and all that was made for it", m.spec.ID)
	if err := b.driver.Destroy(context.Background(), m.spec.ID); err != nil {
		b.leaks = append(b.leaks, fmt.Errorf("the machine %s could not be removed: %w\nOnce that is mended, run: %s", m.spec.ID, err, b.cleanupCommand(m.spec.ID)))
	}
}
