// Package boottest proves a captured image on a node that was started from it, as Cluster API would start one.
package boottest

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/kubenode/packer-plugin-kubenode/internal/access"
	"github.com/kubenode/packer-plugin-kubenode/internal/manifest"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/transport"
	"github.com/kubenode/packer-plugin-kubenode/internal/wait"
)

// User is the node's account, which the user data makes. On Linux it has sudo, and on Windows it is an administrator.
const User = "boottest"

// Test is the boot test of one node.
type Test struct {
	os plan.OS
	// built and credentials are those of the machine that the image was captured from.
	built       Identity
	credentials *access.Credentials
	signer      ssh.Signer
	// proof is in the user data, and nowhere else.
	proof string
	// password is User's, where the user data is for EC2Launch and not a cloud-config.
	password string
}

// New makes the test of an image that was captured from the machine with that identity and those credentials.
func New(os plan.OS, built Identity, credentials *access.Credentials) (*Test, error) {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	return &Test{os: os, built: built, credentials: credentials, signer: signer, proof: rand.Text()}, err
}

// ForPlan is New, with user data in the form that the plan's image reads.
func ForPlan(p *plan.Plan, built Identity, credentials *access.Credentials) (*Test, error) {
	t, err := New(p.OS, built, credentials)
	if err == nil && leftToEC2Launch(p) {
		t.password = "aA1-" + rand.Text()
	}
	return t, err
}

// Secrets are what no log may hold.
func (t *Test) Secrets() []string {
	if t.password != "" {
		return []string{t.proof, t.password}
	}
	return []string{t.proof}
}

// Target is where a launched node answers.
type Target struct {
	platform.Endpoint
	// HostPorts are the ports of the host's loopback that the node gets on its own, once it is trusted.
	HostPorts []int
	// Timeout bounds the wait for a login, and then again that for the end of first boot.
	Timeout time.Duration
	// Stopped, if set, is closed when the machine has stopped.
	Stopped <-chan struct{}
}

// Node is a machine whose checks have run.
type Node struct {
	// Conn is SSH as User, which the caller closes. On Windows its shell is the image's default one, and only Run works.
	Conn transport.Conn
	// Name is the machine's own host name, which on AWS is not the ID that it was launched with.
	Name   string
	Checks []manifest.BootCheck
	os     plan.OS
}

// pause keeps failed logins under the rate at which sshd begins to turn an address away.
const pause = 4 * time.Second

// Run waits for the node and checks it. An error names each check that failed; the Node is nil only if there was no login.
func (t *Test) Run(ctx context.Context, at Target) (*Node, error) {
	hostKey, err := t.awaitLogin(ctx, at)
	if err != nil {
		return nil, err
	}
	node := &Node{os: t.os, Conn: connect(at.Endpoint, User, t.signer, hostKey, at.HostPorts)}
	limited, cancel := context.WithTimeout(ctx, at.Timeout)
	defer cancel()

	var seen facts
	var interruption error
	// First boot may restart the machine, and a platform's agent may replace the host keys.
	for {
		if seen, err = t.inspect(limited, node.Conn); !interrupted(err) {
			break
		}
		interruption = fmt.Errorf("the last interruption: %w", err)
		if err = wait.Sleep(limited, pause); err == nil {
			hostKey, err = t.awaitLogin(limited, at)
		}
		if err != nil {
			break
		}
		_ = node.Conn.Close()
		node.Conn = connect(at.Endpoint, User, t.signer, hostKey, at.HostPorts)
	}
	switch {
	case ctx.Err() != nil:
		return node, ctx.Err()
	case errors.Is(err, errStopped):
		return node, err
	case err != nil && limited.Err() != nil:
		err = errors.Join(fmt.Errorf("it had not ended %s after the first login, which is the connect_timeout", at.Timeout), interruption)
	}
	if err != nil {
		return node, failure(checkFirstBoot, err)
	}

	seen.HostKeys = append(seen.HostKeys, ssh.FingerprintSHA256(hostKey))
	if err := t.tryBuildKey(ctx, at.Endpoint, hostKey, &seen); err != nil {
		return node, failure(checkCredentials, err)
	}
	node.Name = seen.Name
	node.Checks, err = judge(t.built, seen)
	return node, err
}

func interrupted(err error) bool {
	return errors.Is(err, transport.ErrDisconnected) || errors.Is(err, transport.ErrWrongIdentity) || errors.Is(err, transport.ErrUnauthorized)
}

// tryBuildKey logs in as a Linux build did. Windows was built with a password, which the node tries by itself.
func (t *Test) tryBuildKey(ctx context.Context, at platform.Endpoint, hostKey ssh.PublicKey, seen *facts) error {
	if t.os == plan.Windows {
		return nil
	}
	conn := connect(at, t.credentials.User, t.credentials.Signer(), hostKey, nil)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	switch _, err := conn.Run(ctx, transport.Command{Line: "true"}); {
	case err == nil:
		seen.leftovers = append(seen.leftovers, "the build's SSH key still logs in")
	case !errors.Is(err, transport.ErrUnauthorized):
		return fmt.Errorf("the build's SSH key could not be tried: %w", err)
	}
	return nil
}
