// Package reach waits until a new machine lets the operator in over SSH.
package reach

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/kubenode/packer-plugin-kubenode/internal/wait"
)

const (
	attemptTimeout = 30 * time.Second
	retryInterval  = 2 * time.Second
)

// Dialer is a net.Dialer or a Bastion.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Probe logs in as the operator will.
type Probe struct {
	Dialer  Dialer
	User    string
	Signer  ssh.Signer
	Timeout time.Duration
}

// Await returns once the machine takes the key and has that name, which shows that its bootstrap has run.
func (p Probe) Await(ctx context.Context, host, name string) error {
	var last error
	err := wait.Until(ctx, p.Timeout, retryInterval, func() (bool, error) {
		last = p.try(ctx, host, name)
		return last == nil, nil
	})
	if errors.Is(err, wait.ErrTimeout) {
		return fmt.Errorf("%s does not answer over SSH at %s after %s: %w. Give --bastion if that address is out of reach from here, or look at the machine's console",
			name, host, p.Timeout, last)
	}
	return err
}

func (p Probe) try(ctx context.Context, host, name string) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	client, err := logIn(ctx, p.Dialer, net.JoinHostPort(host, "22"), &ssh.ClientConfig{
		User: p.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(p.Signer)},
		// A new machine makes its own host key. An impostor would learn a public key and the word "hostname".
		HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	})
	if err != nil {
		return err
	}
	defer client.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	output, err := session.Output("hostname")
	if got := strings.TrimSpace(string(output)); err == nil && !strings.EqualFold(got, name) {
		return fmt.Errorf("it is still named %.80q", got)
	}
	return err
}

// logIn is bounded by ctx, and the client that it returns is not.
func logIn(ctx context.Context, dialer Dialer, address string, config *ssh.ClientConfig) (*ssh.Client, error) {
	socket, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	conn, channels, requests, err := ssh.NewClientConn(socket, address, config)
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(conn, channels, requests), nil
}
