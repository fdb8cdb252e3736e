package node

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/fx"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/command/script/service"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
	"github.com/pushgrid/pushgrid/node/internal/frontend/follow"
	"github.com/pushgrid/pushgrid/node/internal/frontend/natsapi"
	"github.com/pushgrid/pushgrid/node/internal/frontend/pubsub"
	"github.com/pushgrid/pushgrid/node/internal/frontend/redis"
	"github.com/pushgrid/pushgrid/node/internal/frontend/traffic"
	"github.com/pushgrid/pushgrid/node/internal/frontend/web"
	"github.com/pushgrid/pushgrid/node/version"
)

// stage is what every stage of a node's life works with.
type stage struct {
	fx.In

	Life    fx.Lifecycle
	Startup startup
	Exit    *exit
	Engine  *reporter
	Hub     *pubsub.Hub
	Log     *slog.Logger
}

// serveHTTP comes first, so that /livez answers while the node joins and leaves.
func serveHTTP(s stage, server *web.Server, meter *traffic.Meter, l *redis.Listener, secrets *secrets) {
	s.Life.Append(fx.StartStopHook(func() {
		server.Serve(s.Engine, s.Log, meter, traffic.Commands(l.Usage), web.SecretsGauge(secrets.unusable.Load))
	}, server.Shutdown))
}

func joinGrid(s stage, cfg *Config, l *redis.Listener, server *web.Server) {
	s.Life.Append(fx.StartStopHook(
		func() error {
			s.Log.Info("starting", "version", version.String(), "grid", cfg.Bus.Grid, "resp", l.Addr().String(),
				"http", "http://"+server.Addr().String(), "max_memory", cfg.MaxMemory.String())
			return s.Engine.Start(s.Startup.ctx)
		},
		func() error {
			if s.Exit.killed.Err() != nil {
				return nil
			}
			return s.Engine.Stop()
		}))
}

func servePubSub(s stage, member events.Node) {
	const lastMessagesTimeout = time.Second
	var stop func()
	s.Life.Append(fx.StartStopHook(
		func() (err error) {
			stop, err = s.Hub.Serve(s.Engine, member.Process, follow.AllKeys(s.Engine.Watch), s.Engine.ToMembers(), s.Engine.ToPrograms())
			return err
		},
		func() {
			ctx, cancel := context.WithTimeout(s.Exit.hurried, lastMessagesTimeout)
			defer cancel()
			_ = s.Hub.Drain(ctx) // A member that does not answer is likely to be stopping too.
			stop()
		}))
}

func serveNATS(s stage, ex *traffic.Meter, memory *budget.Budget) {
	ctx := s.Exit.hurried
	scripts := service.New(ctx, ex, service.Config{TimeLimit: service.DefaultTimeLimit, Publisher: s.Hub}, s.Log)
	grid := natsapi.Grid{Executor: scripts, Commands: natsapi.Commands(append(scripts.Commands(), s.Hub.Commands(ctx)...)...)}
	serve := func(nc *nats.Conn) (func(), error) {
		api, err := natsapi.Serve(nc, s.Engine.Subjects(), grid, memory, version.String(), s.Engine.Malformed)
		return func() { s.drain("NATS", api.Stop) }, err
	}
	var stop func()
	s.Life.Append(fx.StartStopHook(
		func() (err error) {
			stop, err = s.Engine.Subscribe(serve)
			return err
		},
		func() { stop() }))
}

func serveRESP(s stage, l *redis.Listener, ex *traffic.Meter, memory *budget.Budget, member events.Node) {
	grid := &redisGrid{Executor: ex, node: s.Engine, hub: s.Hub, changes: follow.AllKeys(s.Engine.Watch), process: member.Process, started: s.Startup.began}
	s.Life.Append(fx.StartStopHook(
		func() { l.Serve(grid, memory, s.Log) },
		func() { s.drain("Redis", l.Shutdown) }))
}

// drain stops a front end. Clients that are slow to finish do not fail the stop.
func (s stage) drain(frontEnd string, stop func(context.Context) error) {
	ctx, cancel := context.WithTimeout(s.Exit.hurried, drainTimeout)
	defer cancel()
	if err := stop(ctx); err != nil && s.Exit.hurried.Err() == nil {
		s.Log.Warn("cut off requests in flight", "front_end", frontEnd, "error", err)
	}
}

// handOver comes last, so that every front end serves throughout it.
func handOver(s stage) {
	s.Life.Append(fx.StopHook(func() {
		if s.Engine.Err() != nil {
			s.Exit.hurried.raise() // A failed engine can neither hand over nor answer.
			return
		}
		if s.Exit.killed.Err() != nil {
			return
		}
		s.Log.Info("stopping")
		if err := s.Engine.Leave(s.Exit.hurried); err != nil {
			s.Exit.leftBehind = fmt.Errorf("%w: %w", ErrNotHandedOver, err)
			s.Log.Warn(ErrNotHandedOver.Error(), "reason", err)
		}
	}))
}
