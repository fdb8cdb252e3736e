// Package node runs one member of a grid: its store, its engine, and its front ends
// for the Redis protocol, NATS and HTTP.
//
// It leaves signals and the garbage collector alone, so any number of nodes can
// share a process. Package embedded adds a NATS server.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.uber.org/dig"
	"go.uber.org/fx"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/frontend/redis"
	"github.com/pushgrid/pushgrid/node/internal/frontend/web"
)

// ErrNotHandedOver means that a node stopped while it still owned segments, as the
// last node of a grid always does.
var ErrNotHandedOver = errors.New("not everything was handed over")

// Node is a running member of a grid. Its methods are safe for concurrent use.
type Node struct {
	member  events.Node
	engine  *reporter
	resp    *redis.Listener
	web     *web.Server
	secrets *secrets
	log     *slog.Logger

	app  *fx.App
	held holdings
	exit *exit
	done chan struct{}
	err  error
}

// Start returns a node that has joined its grid and serves any key, while its own
// share may still be on its way: Status says when it is ready. If ctx ends first, Start undoes what it did and
// returns the context's error. After Start, ctx has no effect.
func Start(ctx context.Context, cfg Config) (*Node, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("get the host's name: %w", err)
	}
	if err := cfg.complete(host); err != nil {
		return nil, err
	}
	n := &Node{exit: newExit(), done: make(chan struct{})}
	n.app = fx.New(fx.NopLogger, module,
		fx.Supply(&cfg, hostname(host), startup{ctx, time.Now()}, &n.held, n.exit, cfg.secretFiles()),
		fx.Populate(&n.member, &n.engine, &n.resp, &n.web, &n.secrets, &n.log))
	// fx skips its rollback once its own context has ended, so only the hooks see ctx.
	if err := n.app.Start(context.WithoutCancel(ctx)); err != nil {
		return nil, errors.Join(cmp.Or(ctx.Err(), dig.RootCause(err)), n.held.release())
	}
	n.log.Info("serving")
	go n.run()
	return n, nil
}

// run waits for a reason to stop, and stops.
func (n *Node) run() {
	defer close(n.done)
	select {
	case <-n.engine.Done():
	case <-n.exit.asked.Done():
	}
	// As in Start: an expired context would make fx skip the remaining hooks.
	stopErr := errors.Join(n.app.Stop(context.Background()), n.held.release())
	n.err = cmp.Or(n.engine.Err(), stopErr, n.exit.leftBehind)
	n.log.Info("stopped")
}

// Name returns the node's name in the grid.
func (n *Node) Name() string { return n.member.Name }

// RESPAddr returns the HOST:PORT that the Redis listener is bound to.
func (n *Node) RESPAddr() string { return n.resp.Addr().String() }

// HTTPAddr returns the HOST:PORT that the HTTP listener is bound to.
func (n *Node) HTTPAddr() string { return n.web.Addr().String() }

// Status returns what GET /status would or, once the node has ended, its last figures.
func (n *Node) Status() admin.Status { return n.engine.Status() }

// Reload reads the secrets that are in files again, as the node does by itself a second after
// one changes: the Redis listener's users and certificate, and the credentials and certificates
// for NATS. A file that cannot be used changes nothing, and is both logged and returned.
func (n *Node) Reload() error { return n.secrets.reload() }

// Stop hands the node's segments over while it goes on serving, finishes the
// requests in flight, and returns Err. When ctx ends it cuts both short, but still
// closes everything before it returns.
func (n *Node) Stop(ctx context.Context) error {
	defer context.AfterFunc(ctx, n.exit.hurried.raise)()
	n.exit.asked.raise()
	<-n.done
	return n.err
}

// Kill ends the node as a crash would: it hands nothing over, tells no one, and cuts
// off its clients. It may interrupt Stop.
func (n *Node) Kill() {
	n.engine.Abort()
	n.exit.killed.raise()
	<-n.done
}

// Done is closed once the node has ended: by Stop, by Kill, because an operator asked
// it to leave, or by a fatal fault.
func (n *Node) Done() <-chan struct{} { return n.done }

// Err returns nil until Done is closed. Then it returns the fatal fault if there was
// one, or else an error that matches ErrNotHandedOver if segments were left behind.
func (n *Node) Err() error {
	select {
	case <-n.done:
		return n.err
	default:
		return nil
	}
}
