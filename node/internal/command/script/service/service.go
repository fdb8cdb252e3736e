// Package service gives a front end the commands for scripts. It keeps the grid's scripts
// known to every node, sends a head those that it lacks, and itself runs those that are too
// long for a head.
package service

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
)

// Service is a kv.Executor for calls that may have scripts. It is safe for concurrent use.
type Service struct {
	kv.Executor
	// ctx bounds what planning a command asks of the grid.
	ctx       context.Context
	cluster   bool
	known     *known
	long      *longRuns
	publisher Publisher

	log *slog.Logger
	// lines keeps scripts from flooding the log.
	lines *rate.Limiter
}

// DefaultTimeLimit is how long a node lets a script run.
const DefaultTimeLimit = 5 * time.Second

// Config has the settings of a Service.
type Config struct {
	// Cluster keeps each script to one slot.
	Cluster bool
	// TimeLimit is how long a script may run.
	TimeLimit time.Duration
	Publisher Publisher
}

// Publisher takes the messages of scripts, once their calls have committed.
type Publisher interface {
	Publish(ctx context.Context, m topic.Message) (receivers int, err error)
	Receivers(m topic.Message) int
	NamesEvents() bool
}

// New returns a service over a grid, whose Do must give up by itself.
func New(ctx context.Context, grid kv.Executor, cfg Config, log *slog.Logger) *Service {
	const linesPerSecond = 100
	return &Service{
		Executor: grid, ctx: ctx, cluster: cfg.Cluster, known: &known{registry: registry{grid}}, long: newLongRuns(grid, cfg),
		publisher: cfg.Publisher, log: log, lines: rate.NewLimiter(linesPerSecond, linesPerSecond),
	}
}

// Do implements kv.Executor. Scripts go to their heads without their bodies at first.
func (s *Service) Do(ctx context.Context, calls []kv.Call) {
	bodies := withholdBodies(calls, make([][]byte, 0, 16))
	s.Executor.Do(ctx, calls)
	if len(bodies) == 0 {
		return
	}
	restoreBodies(calls, bodies)
	s.resend(ctx, calls)
	for i := range calls {
		if refused(&calls[i], kv.ErrScriptTooLong) {
			calls[i].Err = s.long.run(ctx, &calls[i])
		}
	}
}

func refused(call *kv.Call, code kv.Code) bool {
	return call.Err != nil && errors.Is(call.Err, code) && errors.Is(call.Err, kv.ErrNotApplied)
}

func withholdBodies(calls []kv.Call, bodies [][]byte) [][]byte {
	for i := range calls {
		for j := range calls[i].Ops {
			if op := &calls[i].Ops[j]; op.Kind.IsScript() {
				bodies, op.Expect = append(bodies, op.Expect), nil
			}
		}
	}
	return bodies
}

func restoreBodies(calls []kv.Call, bodies [][]byte) {
	for i := range calls {
		for j := range calls[i].Ops {
			if op := &calls[i].Ops[j]; op.Kind.IsScript() {
				op.Expect, bodies = bodies[0], bodies[1:]
			}
		}
	}
}

// resend repeats, with their bodies, the calls whose heads lacked a script.
func (s *Service) resend(ctx context.Context, calls []kv.Call) {
	var again []kv.Call
	var places []int
	for i := range calls {
		if refused(&calls[i], kv.ErrNoScript) {
			again, places = append(again, calls[i]), append(places, i)
		}
	}
	if len(again) == 0 {
		return
	}
	s.Executor.Do(ctx, again)
	for i, call := range again {
		calls[places[i]] = call
	}
}
