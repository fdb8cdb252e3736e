package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/client/jsonkv"
	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// observer connects to the log.
func (s *session) observer(ctx context.Context) (context.Context, *observer.Observer, error) {
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return ctx, nil, err
	}
	log, err := g.Log(ctx)
	return ctx, observer.Of(log), err
}

type watchCommand struct {
	From *uint64 `placeholder:"POSITION" help:"First replay the events from this position on; 0 means all that are retained."`
}

func (c *watchCommand) Run(outer context.Context, s *session) error {
	ctx, o, err := s.observer(outer)
	if err != nil {
		return err
	}
	updates := o.Watch(ctx)
	if c.From != nil {
		updates = o.Replay(ctx, *c.From)
	}
	for update, err := range updates {
		if err == nil {
			err = showUpdate(s, update)
		}
		if err != nil && !errors.Is(err, outer.Err()) { // A signal or --timeout is how a watch ends.
			return err
		}
	}
	return nil
}

func showUpdate(s *session, u observer.Update) error {
	line := struct {
		Position uint64          `json:"position"`
		Time     time.Time       `json:"time"`
		Applied  bool            `json:"applied"`
		Settled  bool            `json:"settled"`
		Text     string          `json:"text"`
		Event    json.RawMessage `json:"event"`
	}{Position: u.Position, Time: u.Time, Applied: u.Applied, Settled: u.State.Settled(), Text: describe(u)}
	kind := events.Type("?")
	if u.Event != nil {
		kind, line.Event = u.Event.Type(), events.Encode(u.Event)
	}
	return showLine(s, line, "%6d  %s  %-10s  %s", u.Position, u.Time.Local().Format(time.DateTime+".000"), kind, quoted(line.Text))
}

// describe puts an entry of the log into words, with what became of it.
func describe(u observer.Update) string {
	switch text := events.Describe(u.Event, u.Before); {
	case u.Event != nil && !u.Applied:
		return "(ignored) " + text
	case u.Before.Exists() && !u.Before.Settled() && u.State.Settled():
		return text + "; settled"
	default:
		return text
	}
}

type historyCommand struct {
	Position *uint64 `arg:"" optional:"" help:"A position in the log. Without one, the retained events are listed."`
}

func (c *historyCommand) Run(ctx context.Context, s *session) error {
	ctx, o, err := s.observer(ctx)
	if err != nil {
		return err
	}
	if c.Position != nil {
		state, err := o.StateAt(ctx, *c.Position)
		if err != nil {
			return err
		}
		return showState(s, state)
	}
	first, last, err := o.Bounds(ctx)
	if err != nil || last < first {
		return err
	}
	for update, err := range o.Replay(ctx, 0) {
		if err == nil {
			err = showUpdate(s, update)
		}
		if err != nil || update.Position >= last {
			return err
		}
	}
	return nil
}

func showState(s *session, state *events.State) error {
	v := struct {
		Position uint64         `json:"position"`
		View     uint64         `json:"view"`
		Settled  bool           `json:"settled"`
		Members  []admin.Member `json:"members"`
		Segments admin.Segments `json:"segments"`
		State    *events.State  `json:"state"`
	}{state.Position, state.View, state.Settled(), admin.MembersOf(state), admin.SegmentsOf(state), state}
	return show(s, v, func(w io.Writer) {
		fmt.Fprintf(w, "Position %d, view %d: %s\n%s\n\n%s\n", v.Position, v.View, condition(v.Settled, v.Segments),
			shape(len(v.Members), v.Segments.Total, state.Grid.Owners), memberColumns)
		for _, m := range v.Members {
			fmt.Fprintln(w, memberRow(m, "", v.Members))
		}
	})
}

type locateCommand struct{ oneKey }

func (c *locateCommand) Run(ctx context.Context, s *session) error {
	key, err := c.decode(c.Key)
	if err != nil {
		return err
	}
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	_, state, err := g.State(ctx)
	if err != nil {
		return err
	}
	if !state.Exists() {
		return observer.ErrNoGrid
	}
	slot := ring.Slot([]byte(key))
	number := ring.SegmentOf(slot, len(state.Segments))
	segment := &state.Segments[number]
	v := struct {
		Key     jsonkv.Bytes `json:"key"`
		Slot    int          `json:"slot"`
		Segment int          `json:"segment"`
		Epoch   uint64       `json:"epoch"`
		Owners  []string     `json:"owners"`
		Down    []string     `json:"down"`
		Target  []string     `json:"target"`
	}{
		[]byte(key), slot, number, segment.Epoch, operate.Names(state, state.Survivors(segment.Chain)),
		operate.Names(state, segment.Chain.Without(state.Live)), operate.Names(state, segment.Target),
	}
	return show(s, v, func(w io.Writer) {
		fmt.Fprintf(w, "key\t%s\nslot\t%d\nsegment\t%d, at epoch %d\nowners\t%s\n", quoted(key), slot, number, v.Epoch, list(v.Owners, " -> "))
		if len(v.Down) > 0 {
			fmt.Fprintf(w, "down\t%s\n", list(v.Down, ", "))
		}
		if segment.Moving() {
			fmt.Fprintf(w, "moving to\t%s\n", list(v.Target, " -> "))
		}
	})
}
