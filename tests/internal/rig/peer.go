package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// ErrNoValkey means that valkey-server is not on PATH.
var ErrNoValkey = errors.New("valkey-server is not on PATH: install it with " +
	"`apt install valkey-server` or `brew install valkey`, or from https://valkey.io/download/")

// ErrNoRedis means that Redis's own redis-server is not on PATH.
var ErrNoRedis = errors.New("no redis-server on PATH is Redis's own: install it with `brew install redis`, or from https://redis.io/downloads/")

// PeerServer is a valkey-server or a redis-server that keeps nothing on disk.
type PeerServer struct {
	*Process
	// Addr is where clients connect. ClusterAddr is its cluster bus, whose port
	// CLUSTER MEET needs as a third argument.
	Addr, ClusterAddr string

	sandbox *sandbox
}

// StartValkey starts a server with extra arguments, such as "--cluster-enabled",
// "yes", and waits until it listens. It returns [ErrNoValkey] if there is none.
func StartValkey(ctx context.Context, args ...string) (*PeerServer, error) {
	return startPeer(ctx, "Valkey", findValkey, args)
}

// StartRedis is StartValkey for Redis. It returns [ErrNoRedis] if there is none.
func StartRedis(ctx context.Context, args ...string) (*PeerServer, error) {
	return startPeer(ctx, "Redis", findRedis, args)
}

func findValkey() (string, error) {
	path, err := exec.LookPath("valkey-server")
	if err != nil {
		return "", fmt.Errorf("%w (%w)", ErrNoValkey, err)
	}
	return path, nil
}

// findRedis passes over the redis-server that Valkey's packages install as another name for theirs.
var findRedis = sync.OnceValues(func() (string, error) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		path := filepath.Join(dir, "redis-server")
		if version, err := exec.Command(path, "--version").Output(); err == nil && bytes.HasPrefix(version, []byte("Redis")) {
			return path, nil
		}
	}
	return "", ErrNoRedis
})

func startPeer(ctx context.Context, name string, program Program, args []string) (*PeerServer, error) {
	box, err := newSandbox(name)
	if err != nil {
		return nil, err
	}
	s := &PeerServer{sandbox: box}
	if err := s.start(ctx, name, program, args); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *PeerServer) start(ctx context.Context, name string, program Program, args []string) (err error) {
	if err := s.sandbox.ports.reserveAll(&s.Addr, &s.ClusterAddr); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(s.Addr) // reserved addresses are well formed
	_, clusterPort, _ := net.SplitHostPort(s.ClusterAddr)
	args = append([]string{"--bind", host, "--port", port, "--cluster-port", clusterPort, "--save", "", "--appendonly", "no"}, args...)
	if s.Process, err = s.sandbox.start(name+" "+s.Addr, program, nil, args); err != nil {
		return err
	}
	return await(ctx, name+" to listen", []*Process{s.Process}, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// Close kills the server and removes its files.
func (s *PeerServer) Close() error { return s.sandbox.close() }
