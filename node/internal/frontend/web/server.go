// Package web is a node's HTTP front end: its status, health checks, Prometheus
// metrics and the live page. All of it is read-only, and none of it shows a key
// or a value.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/net/netutil"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/recent"
)

// The listener asks for no password, so it gives a stranger little to hold on to.
const (
	maxConnections = 512
	maxHeaderBytes = 16 << 10
	readTimeout    = 5 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = 90 * time.Second
)

// Config holds the listener's settings. Programs embed it in their flags.
type Config struct {
	Pprof bool `name:"pprof" group:"HTTP" help:"Serve Go profiles under /debug/pprof/ to anyone who can reach --http."`
}

// Node is what the server reports on.
type Node interface {
	Status() admin.Status
	// State returns the folded log, which the caller must not change.
	State() *events.State
	Recent() recent.Timeline
	// Conn is called only once the node has joined.
	Conn() *nats.Conn
	Subjects() bus.Subjects
}

// Server answers HTTP requests about one node.
type Server struct {
	cfg      Config
	listener net.Listener
	http     *http.Server
	serving  sync.WaitGroup

	trend          trend
	sampleInterval time.Duration
	stopSampling   func()
}

// Listen binds addr, so that a taken port shows before the node joins a grid.
// Clients that connect wait until Serve.
func Listen(addr string, cfg Config) (*Server, error) {
	tcp, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("listen for HTTP on %s: %w", addr, err)
	}
	return &Server{
		cfg:            cfg,
		sampleInterval: sampleInterval,
		stopSampling:   func() {},
		listener:       netutil.LimitListener(tcp, maxConnections),
		http: &http.Server{
			MaxHeaderBytes: maxHeaderBytes,
			ReadTimeout:    readTimeout,
			WriteTimeout:   writeTimeout,
			IdleTimeout:    idleTimeout,
		},
	}, nil
}

// Addr returns the address that the server is bound to.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Serve starts reporting on node, with further metrics, in the background. It may be called
// once, and before the node has started.
func (s *Server) Serve(node Node, log *slog.Logger, metrics ...prometheus.Collector) {
	s.http.Handler = s.routes(node, metrics)
	s.http.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	ctx, stop := context.WithCancel(context.Background())
	s.stopSampling = stop
	s.serving.Go(func() { s.trend.follow(ctx, node, s.sampleInterval) })
	s.serving.Go(func() {
		if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("stopped serving HTTP", "error", err)
		}
	})
}

// Shutdown frees the address and cuts off the requests in flight: none of them
// changes anything, and a browser's spare connection should not delay a restart.
func (s *Server) Shutdown(context.Context) error {
	err := s.http.Close()
	s.stopSampling()
	s.serving.Wait()
	// Without Serve, the HTTP server has never heard of the listener.
	if closeErr := s.listener.Close(); !errors.Is(closeErr, net.ErrClosed) {
		err = errors.Join(err, closeErr)
	}
	return err
}
