package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/events"
)

// Reseeded describes a new log.
type Reseeded struct {
	Era      uint64 `json:"era"`
	Position uint64 `json:"position"`
	// Nodes answered, and Missing did not although they may know more.
	Nodes   []string `json:"nodes"`
	Missing []string `json:"missing"`
}

// Reseed replaces the log by one that carries on from the most advanced node.
// Unless forced, it refuses if the log is healthy, or if a node that may know of
// later events has not answered. It always refuses while a member trusts a log that
// this connection finds broken.
func (g Grid) Reseed(ctx context.Context, force bool) (Reseeded, error) {
	replies, err := g.ask(ctx, admin.State, admin.Command{}, nil)
	if err != nil {
		return Reseeded{}, err
	}
	states, err := statesOf(withoutNewcomers(replies))
	if err != nil {
		return Reseeded{}, err
	}
	log, healthy, err := g.examine(ctx, states)
	switch {
	case err != nil:
		return Reseeded{}, err
	case healthy != nil && !force:
		return Reseeded{}, fmt.Errorf("%w: the log is healthy, and holds all that the nodes know", ErrUnsafe)
	case healthy != nil:
		states = append(states, healthy)
	default:
		if err := g.awaitDistrust(ctx); err != nil {
			return Reseeded{}, err
		}
	}

	seed := events.Reseed(states)
	done := Reseeded{Era: seed.State.Era, Position: seed.State.Position + 1, Missing: silent(witnesses(seed.State), replies)}
	for _, reply := range replies {
		done.Nodes = append(done.Nodes, reply.Node)
	}
	slices.Sort(done.Nodes)
	if len(done.Missing) > 0 && !force {
		return done, fmt.Errorf("%w: %q did not answer, and may know of later moves; without them, stale data could be served", ErrUnsafe, done.Missing)
	}

	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	if err = log.Destroy(ctx); err == nil {
		err = log.Create(ctx, done.Position)
	}
	if err == nil {
		err = log.AppendAfter(ctx, seed.Type().Token(), events.Encode(seed), seed.State.Position)
	}
	if err != nil {
		return done, fmt.Errorf("%w; the nodes keep their data, so run reseed again", err)
	}
	return done, nil
}

// distrustWait is how long members have to notice that their log has just broken.
const distrustWait = 8 * time.Second

// awaitDistrust returns once every member that answers has found its log broken. One
// that has not is following another stream, as in another JetStream domain.
func (g Grid) awaitDistrust(ctx context.Context) error {
	for began := time.Now(); ; {
		survey, err := g.Survey(ctx)
		if err != nil {
			return err
		}
		var trusting []string
		for _, n := range survey.Nodes {
			if n.Log.Fault == "" && slices.ContainsFunc(n.Members, func(m admin.Member) bool { return m.ID == n.ID }) {
				trusting = append(trusting, n.Name)
			}
		}
		switch {
		case trusting == nil:
			return nil
		case time.Since(began) > distrustWait:
			return fmt.Errorf("%w: %q find nothing wrong with theirs, which this command does not reach; "+
				"give it, and any node that waits, the --js-domain or --js-api-prefix of the log's servers", ErrLogInUse, trusting)
		}
		if err := pause(ctx, surveyInterval); err != nil {
			return err
		}
	}
}

// withoutNewcomers leaves out the nodes that no owner of data has heard of. One that
// started after the log had forked has read the wrong branch, and may have read
// further than the owners did in theirs.
func withoutNewcomers(replies []admin.Reply) []admin.Reply {
	var owners []*events.State
	for _, r := range replies {
		if s := r.State; s != nil && slices.ContainsFunc(s.Segments, func(g events.Segment) bool { return s.Names(&g, &r.Self) }) {
			owners = append(owners, s)
		}
	}
	if owners == nil {
		return replies
	}
	return slices.DeleteFunc(slices.Clone(replies), func(r admin.Reply) bool {
		return !slices.ContainsFunc(owners, func(s *events.State) bool {
			return slices.ContainsFunc(s.Members, func(m events.Member) bool { return m.SharesCopies(&r.Self) })
		})
	})
}

func statesOf(replies []admin.Reply) ([]*events.State, error) {
	var states []*events.State
	var first string
	for _, reply := range replies {
		switch {
		case reply.State == nil:
			continue
		case states == nil:
			first = reply.Node
		case reply.State.Grid != states[0].Grid:
			return nil, fmt.Errorf("%q and %q belong to different grids of one name: stop the nodes of the one that is not wanted", first, reply.Node)
		}
		states = append(states, reply.State)
	}
	if states == nil {
		return nil, fmt.Errorf("%w from any node that knows the grid: start the nodes, with their stores", ErrNoAnswer)
	}
	return states, nil
}

// witnesses names the members that are live, or whose stores a chain names.
func witnesses(s *events.State) []string {
	names := []string{}
	for i := range s.Members {
		if m := &s.Members[i]; !m.Down || m.Durable() {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// examine returns the log's own state if the log is healthy, and nil if it is
// broken. A log that is only out of reach is neither, and gives an error.
func (g Grid) examine(ctx context.Context, states []*events.State) (*bus.Log, *events.State, error) {
	log, own, err := g.State(ctx)
	if err != nil {
		for _, damage := range []error{
			bus.ErrLogDeleted, bus.ErrLogRewound, observer.ErrNotRetained, events.ErrHole, events.ErrForked, events.ErrOtherGrid,
		} {
			if errors.Is(err, damage) {
				return log, nil, nil
			}
		}
		return nil, nil, err
	}
	for _, s := range states {
		if s.Grid.ID != own.Grid.ID || s.Era > own.Era || s.Era == own.Era && s.Position > own.Position {
			return log, nil, nil
		}
		if s.Era < own.Era {
			continue
		}
		switch then, err := observer.Of(log).StateAt(ctx, s.Position); {
		case errors.Is(err, observer.ErrNotRetained): // The node has been away for long.
		case err != nil:
			return nil, nil, err
		case then.Digest != s.Digest:
			return log, nil, nil
		}
	}
	// A node may have seen what the log no longer shows, such as its being replaced.
	survey, err := g.Survey(ctx)
	if err != nil && !errors.Is(err, ErrNoAnswer) {
		return nil, nil, err
	}
	if slices.ContainsFunc(survey.Nodes, func(n admin.Status) bool { return n.Log.Fault != "" }) {
		return log, nil, nil
	}
	return log, own, nil
}
