// Package natsapi serves a grid's keys to any NATS client, as a micro service.
// It also publishes the key-change events.
package natsapi

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
)

const (
	// A request takes of the budget its body, the results that it fetches, and
	// requestCost. A batch or a scan takes bulkCost for their JSON instead.
	requestCost = 8 << 10
	bulkCost    = 2 << 20

	// headerRoom is the part of max_payload that is left for an answer's headers.
	headerRoom = 128
	// drainWait bounds the wait for NATS to confirm that no more requests will come.
	drainWait = 2 * time.Second
)

// Service answers requests until it is stopped.
type Service struct {
	nc        *nats.Conn
	executor  kv.Executor
	commands  command.Table
	memory    *budget.Budget
	malformed func()
	micro     micro.Service

	queue  *queue
	outbox outbox

	ctx     context.Context
	abandon context.CancelCauseFunc
}

// Grid is what a Service serves. Its Executor must be able to run the operations of its Commands.
type Grid struct {
	Executor kv.Executor
	Commands command.Table
}

// endpoint is one subject of the service.
type endpoint struct {
	name, subject, description string
	cost                       int
	answer                     answerer
}

// answerer makes the answer to a request.
type answerer func(context.Context, charged, micro.Request) *nats.Msg

// charged is the grid as one request uses it: results are charged to its account.
type charged struct {
	kv.Executor
	account *budget.Account
	// unselected is the same grid for operations that name their database, which is to be space.
	unselected kv.Executor
	space      kv.Space
}

// outcomes adds to micro's statistics, which end when a request has been started.
type outcomes struct {
	Answered uint64 `json:"answered"`
	Failed   uint64 `json:"failed"`
}

type tally struct{ answered, failed atomic.Uint64 }

// Serve starts the service. It calls malformed for each request that it drops for
// want of a reply subject that is safe to answer on.
func Serve(nc *nats.Conn, subjects bus.Subjects, grid Grid, memory *budget.Budget, version string, malformed func()) (*Service, error) {
	s := &Service{nc: nc, executor: grid.Executor, commands: grid.Commands, memory: memory, malformed: malformed, queue: newQueue(), outbox: outbox{nc: nc}}
	endpoints := []endpoint{
		{"get", subjects.ReadAPI("get"), "Read a key.", requestCost, s.single(verbGet)},
		{"put", subjects.WriteAPI("put"), "Store the body under the Key header.", requestCost, s.single(verbPut)},
		{"delete", subjects.WriteAPI("delete"), "Remove a key.", requestCost, s.single(verbDelete)},
		{"increment", subjects.WriteAPI("increment"), "Add the By header to a counter.", requestCost, s.single(verbIncrement)},
		{"expire", subjects.WriteAPI("expire"), "Change a key's TTL.", requestCost, s.single(verbExpire)},
		{"read-batch", subjects.ReadAPI("batch"), "Read many keys.", bulkCost, s.batch(false)},
		{"write-batch", subjects.WriteAPI("batch"), "Read and write many keys.", bulkCost, s.batch(true)},
		{"read-command", subjects.ReadAPI("command"), "Run a Redis command that only reads.", requestCost, s.command(false)},
		{"write-command", subjects.WriteAPI("command"), "Run a Redis command.", requestCost, s.command(true)},
		{"scan", subjects.ReadAPI("scan"), "List the keys that match a pattern.", bulkCost, s.scan},
		{"count", subjects.ReadAPI("count"), "Count the keys.", bulkCost, s.count},
	}
	tallies := map[string]*tally{}
	for _, e := range endpoints {
		tallies[e.name] = new(tally)
	}
	var err error
	s.micro, err = micro.AddService(nc, micro.Config{
		Name: "pushgrid", Version: semantic(version),
		Description: "Pushgrid key-value grid " + subjects.Grid(),
		Metadata:    map[string]string{"grid": subjects.Grid()},
		StatsHandler: func(e *micro.Endpoint) any {
			return outcomes{tallies[e.Name].answered.Load(), tallies[e.Name].failed.Load()}
		},
	})
	if err != nil {
		return nil, fmt.Errorf("start the NATS API: %w", err)
	}
	s.ctx, s.abandon = context.WithCancelCause(context.Background())
	for _, e := range endpoints {
		err := s.micro.AddEndpoint(e.name, s.handler(e, tallies[e.name]), micro.WithEndpointSubject(e.subject),
			micro.WithEndpointMetadata(map[string]string{"description": e.description}))
		if err != nil {
			return nil, errors.Join(fmt.Errorf("serve %s: %w", e.subject, err), s.Stop(s.ctx))
		}
	}
	// A server that is away learns of the subscriptions when it returns.
	_ = nc.FlushTimeout(drainWait)
	return s, nil
}

var release = regexp.MustCompile(`^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)`)

// semantic returns the release that version starts with, as micro demands one.
func semantic(version string) string {
	if v := release.FindString(strings.TrimPrefix(version, "v")); v != "" {
		return v
	}
	return "0.0.0"
}

// handler answers off the endpoint's goroutine, since micro would run one request
// at a time. It cannot use the request's Respond, which micro reads on return.
func (s *Service) handler(e endpoint, t *tally) micro.HandlerFunc {
	return func(request micro.Request) {
		if !bus.SafeReply(request.Reply()) {
			s.malformed()
			return
		}
		respond := func(answer *nats.Msg) {
			if t.answered.Add(1); answer.Header.Get(micro.ErrorCodeHeader) != "" {
				t.failed.Add(1)
			}
			answer.Subject = request.Reply()
			s.outbox.send(answer)
		}
		space, err := databaseOf(request.Headers())
		if err != nil {
			respond(failure(err))
			return
		}
		run := func(taken func()) {
			account := s.memory.Open()
			defer account.GiveAll()
			// An allowance is for a client, and one may have any number of requests.
			err := account.Take(s.ctx, budget.Allowance+e.cost+len(request.Data()))
			if taken(); err != nil {
				respond(failure(kv.NotApplied(err)))
				return
			}
			grid := account.Over(s.executor)
			respond(e.answer(s.ctx, charged{kv.In(grid, space), account, grid, space}, request))
		}
		switch code := s.queue.add(request.Reply(), job{len(request.Data()), run}); code {
		case kv.OK:
		case kv.ErrBusy:
			respond(failure(refusal(code, "too many requests are waiting at this node: send fewer at once")))
		default:
			respond(failure(kv.NotApplied(code)))
		}
	}
}

// forget gives back the results that were fetched since the account held so much.
func (c charged) forget(held int) { c.account.Give(c.account.Held() - held) }

// room is the size of the largest body that an answer can have.
func (s *Service) room() int { return int(s.nc.MaxPayload()) - headerRoom }

// Stop takes no more requests, and answers those that it has. When ctx ends, it
// ends the rest with an error. Calling it again does nothing.
func (s *Service) Stop(ctx context.Context) error {
	if s.ctx.Err() != nil {
		return nil
	}
	stopped := s.micro.Stop()
	s.drain(ctx)
	var finished error
	ended := s.queue.close()
	select {
	case <-ended:
	case <-ctx.Done():
		finished = ctx.Err()
	}
	s.abandon(kv.ErrClosed)
	<-ended
	if err := errors.Join(stopped, finished); err != nil {
		return fmt.Errorf("stop the NATS API: %w", err)
	}
	return nil
}

// drain waits until each request that NATS has sent to this node has been queued.
// If the connection is down there is nobody to answer, and so no error.
func (s *Service) drain(ctx context.Context) {
	flush, cancel := context.WithTimeout(ctx, drainWait)
	defer cancel()
	started := make(chan struct{})
	if !s.nc.IsConnected() || s.nc.FlushWithContext(flush) != nil || s.nc.Barrier(func() { close(started) }) != nil {
		return
	}
	select {
	case <-started:
	case <-flush.Done():
	}
}
