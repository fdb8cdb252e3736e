// Package natsserver runs a NATS server with JetStream inside this process. It is
// apart from package bus so that clients do not link the server.
package natsserver

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	loopback = "127.0.0.1"

	// startTimeout begins after the store has been recovered.
	startTimeout = 30 * time.Second
	readyPoll    = time.Millisecond
	// readyCheck is short because the server spins for as long as it is given.
	readyCheck = 50 * time.Microsecond
)

// Config describes a server. The zero value is a quiet one on a free loopback
// port, which leaves nothing behind.
type Config struct {
	// Listen is HOST:PORT. An empty host means loopback, and port 0 a free port.
	Listen string
	// StoreDir holds JetStream's files. Without one, the server uses a temporary
	// directory that Close removes.
	StoreDir string
	// ConfigFile is a nats-server configuration, for users, TLS, clustering and
	// the rest. Listen and StoreDir override it when they are set.
	ConfigFile string
	// Logger takes the server's warnings and errors, and its notices at debug
	// level. Nil discards them.
	Logger *slog.Logger
}

// Server is a running NATS server.
type Server struct {
	config  Config
	nats    *server.Server
	tempDir string
}

// Start returns once the server accepts connections.
func Start(config Config) (*Server, error) {
	options, err := config.options()
	if err != nil {
		return nil, err
	}
	s := &Server{config: config}
	if options.StoreDir == "" {
		if s.tempDir, err = os.MkdirTemp("", "pushgrid-nats-"); err != nil {
			return nil, fmt.Errorf("make a directory for JetStream: %w", err)
		}
		options.StoreDir, s.config.StoreDir = s.tempDir, s.tempDir
	}
	if err := s.run(options, newLogger(config.Logger)); err != nil {
		return nil, errors.Join(fmt.Errorf("start the NATS server: %w", err), s.Close())
	}
	return s, nil
}

func (c Config) options() (*server.Options, error) {
	options := &server.Options{}
	if c.ConfigFile != "" {
		var err error
		if options, err = server.ProcessConfigFile(c.ConfigFile); err != nil {
			return nil, fmt.Errorf("read the NATS configuration: %w", err)
		}
	}
	if c.Listen != "" {
		host, port, splitErr := net.SplitHostPort(c.Listen)
		number, portErr := strconv.ParseUint(port, 10, 16)
		if splitErr != nil || portErr != nil {
			return nil, fmt.Errorf("the NATS listen address %q must be HOST:PORT", c.Listen)
		}
		options.Host, options.Port = host, int(number)
	}
	options.Host = cmp.Or(options.Host, loopback)
	options.Port = cmp.Or(options.Port, server.RANDOM_PORT)
	options.StoreDir = cmp.Or(c.StoreDir, options.StoreDir)
	options.JetStream = true
	options.SyncAlways = true // or a power cut could take two minutes off the log
	options.NoSigs = true     // or SIGTERM would end the process before nodes hand over
	return options, nil
}

func (s *Server) run(options *server.Options, log *logger) (err error) {
	if s.nats, err = server.NewServer(options); err != nil {
		return err
	}
	s.nats.SetLogger(log, false, false)
	s.nats.Start()
	timeout := time.After(startTimeout)
	// A server whose JetStream failed has reported that by now, and never gets ready.
	for !s.nats.ReadyForConnections(readyCheck) {
		select {
		case err := <-log.fatal:
			return err
		case <-timeout:
			return fmt.Errorf("not ready after %v", startTimeout)
		case <-time.After(readyPoll):
		}
	}
	return nil
}

// Reload reads the configuration file again, and the certificates that it names. After an
// error, which it also logs, the server goes on as it was.
func (s *Server) Reload() error {
	if s.config.ConfigFile == "" {
		return nil
	}
	options, err := s.config.options()
	if err == nil {
		err = s.nats.ReloadOptions(options)
	}
	if err != nil {
		s.nats.Errorf("cannot reload the configuration; the earlier one stays in use: %v", err)
	}
	return err
}

// URL is where clients connect.
func (s *Server) URL() string { return s.nats.ClientURL() }

// Close stops the server and removes its temporary directory, if it has one.
// Calling it again does nothing.
func (s *Server) Close() error {
	if s.nats != nil {
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
	}
	return os.RemoveAll(s.tempDir)
}
