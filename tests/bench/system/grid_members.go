package system

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// Subjects returns those of the grid that nodes form by default.
func Subjects() bus.Subjects {
	subjects, _ := bus.NewSubjects("default") // the name is valid
	return subjects
}

// Prepare sets the number of nodes in the next Join. There is no more to do ahead
// of time, since a node joins by starting.
func (g *Grid) Prepare(_ context.Context, joiners int) error {
	g.expected = joiners
	return nil
}

// Join starts the new nodes at once, and waits until the grid has settled.
func (g *Grid) Join(ctx context.Context) (move Move, err error) {
	joins, err := g.watchJoins(ctx)
	if err != nil {
		return move, err
	}
	defer joins.Stop()

	began := time.Now()
	if err := g.admit(ctx, g.expected); err != nil {
		return move, err
	}
	ended := time.Now()

	first, err := joins.Next(jetstream.NextContext(ctx))
	if err != nil {
		return move, err
	}
	stored, err := first.Metadata()
	if err != nil {
		return move, err
	}
	move.Took, move.Running = ended.Sub(began), ended.Sub(stored.Timestamp)
	move.Copies, err = entries(ctx, g.Joiners)
	return move, err
}

func (g *Grid) admit(ctx context.Context, count int) (err error) {
	if g.Joiners, err = g.start(ctx, count); err != nil {
		return err
	}
	return g.Settle(ctx)
}

// watchJoins collects JOINs as they come, since the log may be trimmed before the
// rehash ends.
func (g *Grid) watchJoins(ctx context.Context) (jetstream.MessagesContext, error) {
	js, err := jetstream.New(g.Conn)
	if err != nil {
		return nil, err
	}
	consumer, err := js.CreateConsumer(ctx, Subjects().Stream(), jetstream.ConsumerConfig{
		FilterSubject: Subjects().Log(events.TypeJoin.Token()), DeliverPolicy: jetstream.DeliverNewPolicy,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true,
	})
	if err != nil {
		return nil, err
	}
	return consumer.Messages()
}

// Leave sends SIGTERM to the joiners, and waits until the rest have settled
// without them. It is an error if one does not then exit with 0.
func (g *Grid) Leave(ctx context.Context) (Move, error) {
	leavers, began := g.Joiners, time.Now()
	g.Joiners = nil
	for _, n := range leavers {
		if err := n.Signal(syscall.SIGTERM); err != nil {
			return Move{}, err
		}
	}
	if err := g.Settle(ctx); err != nil {
		return Move{}, err
	}
	took := time.Since(began)
	for _, n := range leavers {
		if code, err := n.Wait(ctx); err != nil || code != 0 {
			return Move{}, errors.Join(err, errors.New("a leaver failed:\n"+n.Logs()))
		}
	}
	return Move{Took: took, Running: took}, nil
}

// Victim adds a node that is to fail, and that Settle therefore does not expect.
func (g *Grid) Victim(ctx context.Context) (*rig.Node, error) {
	if err := g.admit(ctx, 1); err != nil {
		return nil, err
	}
	victim := g.Joiners[0]
	g.Joiners = nil
	return victim, nil
}
