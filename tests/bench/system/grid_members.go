package system

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/pushgrid/pushgrid/bus"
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
	log, err := g.watchLog(ctx)
	if err != nil {
		return move, err
	}
	defer log.stop()

	began := time.Now()
	if g.Joiners, err = g.start(ctx, g.expected); err != nil {
		return move, err
	}
	if err := g.settleAfter(ctx, log); err != nil {
		return move, err
	}
	move.Took, move.Running = time.Since(began), time.Since(log.firstJoin)
	move.Copies, err = entries(ctx, g.Joiners)
	return move, err
}

// Leave sends SIGTERM to the joiners, and waits until the rest have settled
// without them. It is an error if one does not then exit with 0.
func (g *Grid) Leave(ctx context.Context) (Move, error) {
	log, err := g.watchLog(ctx)
	if err != nil {
		return Move{}, err
	}
	defer log.stop()

	leavers, began := g.Joiners, time.Now()
	g.Joiners = nil
	for _, n := range leavers {
		if err := n.Signal(syscall.SIGTERM); err != nil {
			return Move{}, err
		}
	}
	if err := g.settleAfter(ctx, log); err != nil {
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
func (g *Grid) Victim(ctx context.Context) (victim *rig.Node, err error) {
	if g.Joiners, err = g.start(ctx, 1); err != nil {
		return nil, err
	}
	err = g.Settle(ctx)
	victim, g.Joiners = g.Joiners[0], nil
	return victim, err
}
