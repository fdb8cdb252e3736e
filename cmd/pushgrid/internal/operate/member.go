package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// command gives a live member an order, and follows the log until it has had its
// effect. Check may refuse beforehand.
func (g Grid) command(ctx context.Context, verb admin.Verb, command admin.Command,
	check func(*events.State, *events.Member) error, enough func(observer.Update, *events.Member) (bool, error),
) error {
	log, state, err := g.State(ctx)
	if err != nil {
		return err
	}
	member, err := named(state, command.Node)
	if err != nil {
		return err
	}
	if err := check(state, member); err != nil {
		return err
	}
	if err := g.order(ctx, verb, command); err != nil {
		return err
	}
	return await(ctx, log, state, func(u observer.Update) (bool, error) { return enough(u, member) })
}

// Leave makes a member hand its segments over and stop, and waits until it has
// gone. It calls progress with the number of segments that the member still owns.
// Unless forced, it refuses if that would lose the member's data.
func (g Grid) Leave(ctx context.Context, name string, force bool, progress func(left int)) error {
	check := func(s *events.State, m *events.Member) error {
		heir := slices.ContainsFunc(s.Members, func(other events.Member) bool {
			return other.ID != m.ID && other.Staying() && other.Weight > 0
		})
		if !force && !heir && !m.Durable() && s.Owns(m.ID) {
			return fmt.Errorf("%w: no other member can take the data of %q, and it has no store", ErrUnsafe, name)
		}
		progress(count(s, func(g *events.Segment) bool { return g.Chain.Has(m.ID) }))
		return nil
	}
	return g.command(ctx, admin.Leave, admin.Command{Node: name}, check, func(u observer.Update, m *events.Member) (bool, error) {
		left := count(u.State, func(g *events.Segment) bool { return g.Chain.Has(m.ID) })
		switch progress(left); {
		case u.State.Live(m.ID):
			return false, nil
		case left > 0 && !u.State.Held(name) && !force:
			return true, fmt.Errorf("%q went down with %d segments not handed over: see its log, and pushgrid status", name, left)
		}
		return true, nil
	})
}

// Hold announces a member's restart, and waits until the member leads no segment
// that another owner could. It calls progress with the number still to pass on.
func (g Grid) Hold(ctx context.Context, name string, d time.Duration, progress func(left int)) error {
	check := func(*events.State, *events.Member) error { return events.ValidateHold(d.Seconds()) }
	announced := false
	return g.command(ctx, admin.Hold, admin.Command{Node: name, Seconds: d.Seconds()}, check, func(u observer.Update, m *events.Member) (bool, error) {
		if hold, ok := u.Event.(*events.Hold); ok && u.Applied && hold.Member == m.ID {
			announced = true
		}
		switch {
		case !u.State.Live(m.ID):
			return true, wentDown(name)
		case !announced:
			return false, nil
		case !u.State.Held(name):
			return true, fmt.Errorf("the hold ran out, or a change of membership ended it, before %q had passed on its head roles", name)
		}
		// A move that is under way may yet make it a head.
		leads := func(owners ring.Owners) bool { return owners.Head() == m.ID && len(u.State.Survivors(owners)) > 1 }
		left := count(u.State, func(g *events.Segment) bool { return leads(g.Chain) || leads(g.Target) })
		progress(left)
		return left == 0, nil
	})
}

var errUnchanged = errors.New("the member has that weight already")

// Reweigh changes a member's weight, and waits until the log shows it.
func (g Grid) Reweigh(ctx context.Context, name string, weight float64) error {
	check := func(_ *events.State, m *events.Member) error {
		if m.Weight == weight {
			return errUnchanged
		}
		return events.ValidateWeight(weight)
	}
	err := g.command(ctx, admin.Reweigh, admin.Command{Node: name, Weight: weight}, check, func(u observer.Update, m *events.Member) (bool, error) {
		if !u.State.Live(m.ID) {
			return true, wentDown(name)
		}
		return u.State.Member(m.ID).Weight == weight, nil
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

func wentDown(name string) error { return fmt.Errorf("%w: %q has gone down", ErrNoMember, name) }

func count(s *events.State, test func(*events.Segment) bool) (n int) {
	for i := range s.Segments {
		if test(&s.Segments[i]) {
			n++
		}
	}
	return n
}

// Names returns the names of members of s, in the order given.
func Names(s *events.State, ids []ring.ID) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		if m := s.Member(id); m != nil {
			names[i] = m.Name
		} else {
			names[i] = id.String()
		}
	}
	return names
}
