package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
)

// ErrNoValkey means that valkey-server is not on PATH.
var ErrNoValkey = errors.New("valkey-server is not on PATH: install it with " +
	"`apt install valkey-server` or `brew install valkey`, or from https://valkey.io/download/")

// Valkey is a valkey-server that keeps nothing on disk.
type Valkey struct {
	*Process
	// Addr is where clients connect. ClusterAddr is its cluster bus, whose port
	// CLUSTER MEET needs as a third argument.
	Addr, ClusterAddr string

	sandbox *sandbox
}

// StartValkey starts a server with extra arguments, such as "--cluster-enabled",
// "yes", and waits until it listens. It returns [ErrNoValkey] if there is none.
func StartValkey(ctx context.Context, args ...string) (*Valkey, error) {
	box, err := newSandbox("valkey")
	if err != nil {
		return nil, err
	}
	v := &Valkey{sandbox: box}
	if err := v.start(ctx, args); err != nil {
		return nil, errors.Join(err, v.Close())
	}
	return v, nil
}

func (v *Valkey) start(ctx context.Context, args []string) (err error) {
	if err := v.sandbox.ports.reserveAll(&v.Addr, &v.ClusterAddr); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(v.Addr) // reserved addresses are well formed
	_, clusterPort, _ := net.SplitHostPort(v.ClusterAddr)
	args = append([]string{"--bind", host, "--port", port, "--cluster-port", clusterPort, "--save", "", "--appendonly", "no"}, args...)
	if v.Process, err = v.sandbox.start("valkey "+v.Addr, findValkey, nil, args); err != nil {
		return err
	}
	return await(ctx, "Valkey to listen", []*Process{v.Process}, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", v.Addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func findValkey() (string, error) {
	path, err := exec.LookPath("valkey-server")
	if err != nil {
		return "", fmt.Errorf("%w (%w)", ErrNoValkey, err)
	}
	return path, nil
}

// Close kills the server and removes its files.
func (v *Valkey) Close() error { return v.sandbox.close() }
