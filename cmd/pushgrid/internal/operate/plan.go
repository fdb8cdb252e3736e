package operate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/rehash"
	"github.com/pushgrid/pushgrid/ring"
)

// Change is a change of membership to think about.
type Change struct {
	Add     []Joiner
	Remove  []string
	Reweigh map[string]float64
	// Owners, unless 0, is a new number of copies.
	Owners int
}

// Joiner is a node to add.
type Joiner struct {
	// Node needs only its name, topology and weight.
	events.Node
	// Capacity, unless 0, is how many bytes it can hold.
	Capacity int64
}

// Plan is what a Change would move, along with what is yet to move anyway.
type Plan struct {
	Load
	Pushes  []Push  `json:"pushes"`
	Members []Share `json:"members"`
	// MissingCopies is how far the members would fall short of the grid's setting.
	MissingCopies int `json:"missing_copies"`
	// Balance is how even the grid would be.
	Balance ring.Balance `json:"balance"`
}

// Name returns what to call one of the members.
func (p *Plan) Name(id ring.ID) string {
	return p.Members[slices.IndexFunc(p.Members, func(m Share) bool { return m.ID == id })].Name
}

// Load is an amount of copies of segments.
type Load struct {
	Copies  int   `json:"copies"`
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

func (l *Load) add(c admin.Copy) { *l = Load{l.Copies + 1, l.Entries + c.Entries, l.Bytes + c.Bytes} }

// Push is what one member would push to another.
type Push struct {
	From string `json:"from"`
	To   string `json:"to"`
	Load
}

// Share is what a member holds, and would hold.
type Share struct {
	Name   string  `json:"name"`
	ID     ring.ID `json:"id"`
	Before Load    `json:"before"`
	After  Load    `json:"after"`
	// Capacity, unless 0, is how many bytes it can hold.
	Capacity int64 `json:"capacity,omitempty"`
	// CallsBefore and CallsAfter are the calls a second to the segments that it heads.
	CallsBefore float64 `json:"calls_before"`
	CallsAfter  float64 `json:"calls_after"`
	// Affected says that it pushes, gains or loses a copy, or changes its place in a chain.
	Affected bool `json:"affected"`
}

// Plan says what a change would move. It changes nothing.
func (g Grid) Plan(ctx context.Context, change Change) (Plan, error) {
	_, state, err := g.State(ctx)
	if err != nil {
		return Plan{}, err
	}
	next, err := change.imagine(state)
	if err != nil {
		return Plan{}, err
	}
	replies, err := g.ask(ctx, admin.Copies, admin.Command{}, liveNames(state))
	if err != nil {
		return Plan{}, err
	}
	held, sizes := copiesIn(replies), make([]admin.Copy, len(state.Segments))
	for i := range state.Segments {
		owners := Names(state, state.Survivors(state.Segments[i].Chain))
		if len(owners) > 0 && !slices.ContainsFunc(owners, func(name string) bool { return held[name] != nil }) {
			return Plan{}, fmt.Errorf("%w from %q, so the size of segment %d is unknown", ErrNoAnswer, owners, i)
		}
	}
	for _, copies := range held {
		for segment, c := range copies {
			if segment >= 0 && segment < len(sizes) && c.Bytes >= sizes[segment].Bytes {
				sizes[segment] = c
			}
		}
	}
	measures := measuresIn(replies, sizes)
	for _, joiner := range change.Add {
		if joiner.Capacity > 0 {
			measures.Capacity[next.Named(joiner.Name).ID] = joiner.Capacity
		}
	}
	return planOf(next, measures, sizes), nil
}

// measuresIn returns what the oldest member plans by, with the present sizes. A grid
// of format 1 has no measures, and is planned by numbers of segments.
func measuresIn(replies []admin.Reply, sizes []admin.Copy) *ring.Measures {
	measures := &ring.Measures{Capacity: map[ring.ID]int64{}}
	i := slices.IndexFunc(replies, func(r admin.Reply) bool { return r.Measures != nil })
	if i < 0 {
		return measures
	}
	told := replies[i].Measures
	measures.NegligibleBytes, measures.NegligibleCalls = told.NegligibleBytes, told.NegligibleCalls
	maps.Copy(measures.Capacity, told.Capacity)
	if len(told.Calls) == len(sizes) {
		measures.Calls = told.Calls
	}
	for _, size := range sizes {
		measures.Bytes = append(measures.Bytes, float64(size.Bytes))
	}
	return measures
}

// imagine folds the events of the change into a copy of state.
func (c Change) imagine(state *events.State) (*events.State, error) {
	next := state.Clone()
	fold := func(e events.Event) {
		_, _ = next.Apply(events.Entry{Position: next.Position + 1, Event: e}) // the next position is never an error
	}
	if c.Owners != 0 {
		next.Grid.Owners, next.Holds = c.Owners, nil
	}
	for _, name := range c.Remove {
		m, err := named(next, name)
		if err != nil {
			return nil, err
		}
		fold(&events.Leave{Member: m.ID})
	}
	for name, weight := range c.Reweigh {
		m, err := named(next, name)
		if err = cmp.Or(err, events.ValidateWeight(weight)); err != nil {
			return nil, err
		}
		fold(&events.Reweigh{Member: m.ID, Weight: weight, Revision: next.Revision})
	}
	for _, joiner := range c.Add {
		node := joiner.Node
		node.ID = uuid.NewSHA1(next.Grid.ID, []byte(node.Name)) // so that a plan comes out the same each time
		node.Process, node.Format, node.Topology = node.ID, events.Format, completed(node.Topology, state)
		if err := node.Validate(); err != nil {
			return nil, err
		}
		if next.Named(node.Name) != nil {
			return nil, fmt.Errorf("there is already a member called %q", node.Name)
		}
		fold(&events.Join{Node: node, Seen: next.Position})
	}
	return next, nil
}

// completed fills each missing label on which all live members agree. Left empty,
// it would put the node in a place of its own, which draws a copy of every segment.
func completed(t ring.Topology, s *events.State) ring.Topology {
	members := admin.MembersOf(s)
	common := func(label func(admin.Member) string) string {
		if len(members) == 0 || slices.ContainsFunc(members, func(m admin.Member) bool { return label(m) != label(members[0]) }) {
			return ""
		}
		return label(members[0])
	}
	return ring.Topology{
		Site:    cmp.Or(t.Site, common(func(m admin.Member) string { return m.Site })),
		Rack:    cmp.Or(t.Rack, common(func(m admin.Member) string { return m.Rack })),
		Machine: cmp.Or(t.Machine, common(func(m admin.Member) string { return m.Machine })),
	}
}

func planOf(s *events.State, measures *ring.Measures, sizes []admin.Copy) Plan {
	target := rehash.Target(s, measures)
	plan := Plan{Pushes: []Push{}, Balance: measures.Balance(target, rehash.Staying(s), s.Grid.Owners)}
	shares, pushes := map[ring.ID]*Share{}, map[[2]ring.ID]*Push{}
	for i := range s.Members {
		m := &s.Members[i]
		shares[m.ID] = &Share{Name: m.Name, ID: m.ID, Capacity: measures.Capacity[m.ID]}
	}
	present := s.Chains()
	for segment, size := range sizes {
		present[segment] = s.Survivors(present[segment])
		plan.MissingCopies += s.Grid.Owners - len(target[segment])
		for _, id := range present[segment] {
			shares[id].Before.add(size)
		}
		for _, id := range target[segment] {
			shares[id].After.add(size)
		}
	}
	for segment, calls := range measures.Calls {
		if head := shares[present[segment].Head()]; head != nil {
			head.CallsBefore += calls
		}
		if head := shares[target[segment].Head()]; head != nil {
			head.CallsAfter += calls
		}
	}
	moves := ring.Diff(present, target)
	for _, move := range moves {
		if len(move.From) == 0 {
			continue // Nobody can push it.
		}
		for _, id := range move.Gains() {
			pair := [2]ring.ID{move.Pusher(), id}
			if pushes[pair] == nil {
				pushes[pair] = &Push{From: shares[move.Pusher()].Name, To: shares[id].Name}
			}
			pushes[pair].add(sizes[move.Segment])
			plan.add(sizes[move.Segment])
		}
	}
	for i := range s.Members {
		if m := &s.Members[i]; !m.Down {
			shares[m.ID].Affected = moves.Affects(m.ID)
			plan.Members = append(plan.Members, *shares[m.ID])
		}
	}
	for _, push := range pushes {
		plan.Pushes = append(plan.Pushes, *push)
	}
	slices.SortFunc(plan.Pushes, func(a, b Push) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return plan
}
