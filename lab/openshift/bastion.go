package openshift

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"
)

// Bastion is an SSH server for the user core. It dials nothing: it plays each machine behind it itself.
type Bastion struct {
	// Address is on loopback, and Fingerprint is its host key's.
	Address, Fingerprint string

	listener   net.Listener
	hostKey    ssh.Signer
	authorized ssh.PublicKey
	user       string
	hostName   func(address string) string
	running    sync.WaitGroup
}

// StartBastion lets one key in, and on the machines one user. hostName is empty for an address where nothing answers.
func StartBastion(ctx context.Context, authorized ssh.PublicKey, user string, hostName func(address string) string) (*Bastion, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	b := &Bastion{authorized: authorized, user: user, hostName: hostName}
	if b.hostKey, err = ssh.NewSignerFromKey(private); err != nil {
		return nil, err
	}
	if b.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	b.Address, b.Fingerprint = b.listener.Addr().String(), ssh.FingerprintSHA256(b.hostKey.PublicKey())
	b.running.Go(func() {
		for {
			conn, err := b.listener.Accept()
			if err != nil {
				return
			}
			b.running.Go(func() { b.serve(conn, "core", func(opening ssh.NewChannel) { b.forward(conn, opening) }) })
		}
	})
	return b, nil
}

// Close waits for its clients to leave.
func (b *Bastion) Close() error {
	defer b.running.Wait()
	return b.listener.Close()
}

func (b *Bastion) serve(conn net.Conn, user string, open func(ssh.NewChannel)) {
	defer conn.Close()
	config := &ssh.ServerConfig{PublicKeyCallback: func(client ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if client.User() != user || !bytes.Equal(key.Marshal(), b.authorized.Marshal()) {
			return nil, errors.New("refused")
		}
		return nil, nil
	}}
	config.AddHostKey(b.hostKey)
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		b.running.Go(func() { open(opening) })
	}
}

// tunnel is a channel with the addresses of the connection that carries it.
type tunnel struct {
	net.Conn
	channel ssh.Channel
}

func (t tunnel) Read(p []byte) (int, error)  { return t.channel.Read(p) }
func (t tunnel) Write(p []byte) (int, error) { return t.channel.Write(p) }
func (t tunnel) Close() error                { return t.channel.Close() }

func (b *Bastion) forward(outer net.Conn, opening ssh.NewChannel) {
	var to struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	name := ""
	if opening.ChannelType() == "direct-tcpip" && ssh.Unmarshal(opening.ExtraData(), &to) == nil && to.Port == 22 {
		name = b.hostName(to.Host)
	}
	if name == "" {
		_ = opening.Reject(ssh.ConnectionFailed, "Connection refused")
		return
	}
	if channel, requests, err := opening.Accept(); err == nil {
		go ssh.DiscardRequests(requests)
		b.serve(tunnel{outer, channel}, b.user, func(session ssh.NewChannel) { answerHostname(session, name) })
	}
}

// answerHostname refuses any other command. A client that has left is no concern of its.
func answerHostname(session ssh.NewChannel, name string) {
	channel, requests, err := session.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	for request := range requests {
		var exec struct{ Command string }
		known := request.Type == "exec" && ssh.Unmarshal(request.Payload, &exec) == nil && exec.Command == "hostname"
		if _ = request.Reply(known, nil); known {
			fmt.Fprintf(channel, "%s\r\n", name)
			_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{}))
			return
		}
	}
}
