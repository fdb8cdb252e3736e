package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// NATSConfig describes a bus. The zero value is one stock server with JetStream.
type NATSConfig struct {
	// Servers above one form a JetStream cluster.
	Servers int
	// Extra is appended to each server's configuration file. A setting that the
	// rig makes too, such as the jetstream block, is replaced whole.
	Extra string
}

// NATS is a bus of nats-server processes. They advertise no addresses, so a
// client that was given a proxy cannot find a way around it.
type NATS struct {
	Servers []*NATSServer
	sandbox *sandbox
}

// NATSServer is one server of a bus. Restart replaces its Process.
type NATSServer struct {
	*Process
	Name string
	// Addr is where clients connect, and Monitor serves /varz and the like.
	Addr, Monitor string
	// StoreDir holds JetStream's files.
	StoreDir string

	route   string
	sandbox *sandbox
}

// StartNATS returns once JetStream is ready on every server.
func StartNATS(ctx context.Context, config NATSConfig) (*NATS, error) {
	box, err := newSandbox("nats")
	if err != nil {
		return nil, err
	}
	n := &NATS{sandbox: box}
	if err := n.start(ctx, config); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *NATS) start(ctx context.Context, config NATSConfig) error {
	var routes []string
	for i := range max(config.Servers, 1) {
		name := fmt.Sprintf("nats-%d", i+1)
		s := &NATSServer{Name: name, StoreDir: filepath.Join(n.sandbox.dir, name), sandbox: n.sandbox}
		if err := n.sandbox.ports.reserveAll(&s.Addr, &s.Monitor, &s.route); err != nil {
			return err
		}
		n.Servers = append(n.Servers, s)
		routes = append(routes, fmt.Sprintf("%q", "nats://"+s.route))
	}
	for _, s := range n.Servers {
		text := fmt.Sprintf("server_name: %q\nlisten: %q\nhttp: %q\njetstream: {}\nlame_duck_grace_period: 1s\nlame_duck_duration: 30s\n",
			s.Name, s.Addr, s.Monitor)
		if len(routes) > 1 {
			text += fmt.Sprintf("cluster: {name: rig, listen: %q, no_advertise: true, routes: [%s]}\n", s.route, strings.Join(routes, ", "))
		}
		if err := os.WriteFile(s.configFile(), []byte(text+config.Extra+"\n"), 0o600); err != nil {
			return err
		}
		if err := s.launch(); err != nil {
			return err
		}
	}
	return n.WaitReady(ctx)
}

// Addrs returns each server's HOST:PORT.
func (n *NATS) Addrs() []string {
	addrs := make([]string, len(n.Servers))
	for i, s := range n.Servers {
		addrs[i] = s.Addr
	}
	return addrs
}

// URL names all the servers, as --nats and nats.Connect take them.
func (n *NATS) URL() string { return natsURL(n.Addrs()...) }

func natsURL(addrs ...string) string { return "nats://" + strings.Join(addrs, ",nats://") }

// WaitReady waits until every running server has a JetStream leader and has
// caught up with its streams.
func (n *NATS) WaitReady(ctx context.Context) error {
	for _, s := range n.running() {
		if err := awaitPage(ctx, s.Process, s.Monitor, "/healthz"); err != nil {
			return err
		}
	}
	return nil
}

func (n *NATS) running() []*NATSServer {
	return slices.DeleteFunc(slices.Clone(n.Servers), (*NATSServer).Exited)
}

// Leader waits until a running server leads the stream, and returns it.
func (n *NATS) Leader(ctx context.Context, stream string) (leader *NATSServer, err error) {
	err = await(ctx, "a leader of "+stream, nil, func(ctx context.Context) error {
		var complaints []error
		for _, s := range n.running() {
			err := s.leads(ctx, stream)
			if err == nil {
				leader = s
				return nil
			}
			complaints = append(complaints, fmt.Errorf("%s: %w", s.Name, err))
		}
		return errors.Join(append(complaints, errors.New("no server leads it"))...)
	})
	return leader, err
}

// Close kills the servers and removes their files.
func (n *NATS) Close() error { return n.sandbox.close() }

// jetStreamReport is the part of /jsz that names the streams' leaders. Asking
// the monitor needs no credentials, whatever users the configuration has.
type jetStreamReport struct {
	Accounts []struct {
		Streams []struct {
			Name    string `json:"name"`
			Cluster *struct {
				Leader string `json:"leader"`
			} `json:"cluster"`
		} `json:"stream_detail"`
	} `json:"account_details"`
}

func (s *NATSServer) leads(ctx context.Context, stream string) error {
	report, err := getJSON[jetStreamReport](ctx, s.Monitor, "/jsz?streams=true")
	if err != nil {
		return err
	}
	for _, account := range report.Accounts {
		for _, held := range account.Streams {
			if held.Name == stream && (held.Cluster == nil || held.Cluster.Leader == s.Name) {
				return nil
			}
		}
	}
	return errors.New("not the leader")
}

// URL names this server alone.
func (s *NATSServer) URL() string { return natsURL(s.Addr) }

func (s *NATSServer) configFile() string { return s.StoreDir + ".conf" }

func (s *NATSServer) backupDir() string { return s.StoreDir + ".backup" }

func (s *NATSServer) launch() error {
	p, err := s.sandbox.start(s.Name, NATSProgram, nil, []string{"--config", s.configFile(), "--store_dir", s.StoreDir})
	if err == nil {
		s.Process = p
	}
	return err
}

// Restart kills the server if it still runs, and starts it on the same ports and
// store. It waits for clients to be accepted, which needs no quorum; see
// [NATS.WaitReady] for the rest.
func (s *NATSServer) Restart(ctx context.Context) error {
	s.Kill()
	if err := s.launch(); err != nil {
		return err
	}
	return awaitPage(ctx, s.Process, s.Monitor, "/healthz?js-enabled-only=true")
}

// LameDuck makes the server give up its leaderships, send its clients away and
// exit, as in a rolling upgrade. It does not wait.
func (s *NATSServer) LameDuck() error { return s.Signal(syscall.SIGUSR2) }

// DeleteStore erases the JetStream files of a stopped server.
func (s *NATSServer) DeleteStore() error {
	if err := s.mustBeStopped(); err != nil {
		return err
	}
	return os.RemoveAll(s.StoreDir)
}

// BackupStore copies the files of a stopped server, replacing any earlier backup.
func (s *NATSServer) BackupStore() error { return s.copyStore(s.StoreDir, s.backupDir()) }

// RestoreStore puts a stopped server's files back as BackupStore found them.
func (s *NATSServer) RestoreStore() error { return s.copyStore(s.backupDir(), s.StoreDir) }

func (s *NATSServer) copyStore(from, to string) error {
	if err := s.mustBeStopped(); err != nil {
		return err
	}
	if _, err := os.Stat(from); err != nil {
		return err
	}
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	return os.CopyFS(to, os.DirFS(from))
}

func (s *NATSServer) mustBeStopped() error {
	if !s.Exited() {
		return fmt.Errorf("stop %s before touching its store", s.Name)
	}
	return nil
}
