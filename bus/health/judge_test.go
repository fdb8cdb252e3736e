package health

import (
	"os"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

func idOf(name rune) ring.ID { return uuid.UUID{byte(name)} }

func ownersOf(names string) (owners ring.Owners) {
	for _, name := range names {
		owners = append(owners, idOf(name))
	}
	return owners
}

// grid has the settled chains ab, bc, cd and da. The members in down are down.
func grid(down string) *events.State {
	s := &events.State{Grid: events.Created{Owners: 2}}
	for _, name := range "abcd" {
		node := events.Node{ID: idOf(name), Process: idOf(name), Name: string(name), Weight: 1}
		s.Members = append(s.Members, events.Member{Node: node, Down: slices.Contains([]rune(down), name)})
	}
	for _, chain := range []string{"ab", "bc", "cd", "da"} {
		s.Segments = append(s.Segments, events.Segment{Chain: ownersOf(chain), Target: ownersOf(chain)})
	}
	return s
}

func with(s *events.State, change func(*events.State)) *events.State {
	change(s)
	return s
}

func from(node rune, findings ...Finding) Report {
	return Report{Node: string(node), ID: idOf(node), Findings: findings}
}

func about(cause Cause, nodes ...string) Finding { return Finding{Cause: cause, Nodes: nodes} }

func TestJudge(t *testing.T) {
	moving := func(s *events.State) { s.Segments[0].Target = ownersOf("ac") }
	for name, c := range map[string]struct {
		state   *events.State
		reports []Report
		level   Level
		want    []string
	}{
		"a settled grid":   {grid(""), []Report{from('a')}, OK, nil},
		"a rehash":         {with(grid(""), moving), nil, Busy, []string{"rehashing: Affects 25% of keys."}},
		"a view to come":   {with(grid(""), func(s *events.State) { s.Revision++ }), nil, Busy, []string{"rehashing: "}},
		"one member down":  {grid("b"), nil, Warning, []string{"copies_missing: Affects 50% of keys. Concerns b."}},
		"both owners down": {grid("bc"), nil, Critical, []string{"unavailable: No owner is live for 1 of 4 segments. Affects 25% of keys. Concerns b, c.", "copies_missing: Affects 50% of keys. Concerns b, c."}},
		"an announced restart": {
			with(grid("b"), func(s *events.State) { s.Holds = []events.Held{{Name: "b"}} }), nil,
			Warning, []string{"too_few_nodes: A restart was announced, so no copies are made meanwhile. Affects 50% of keys. Concerns b."},
		},
		"more owners than nodes": {
			with(grid(""), func(s *events.State) { s.Grid.Owners = 5 }), nil,
			Warning, []string{"too_few_nodes: The grid has nodes for 4 of its 5 copies. Affects 100% of keys."},
		},
		"two heads refuse for two owners": {
			grid(""), []Report{from('a', about(MemoryFull, "a", "b")), from('b', about(MemoryFull, "b"))},
			Critical, []string{"memory_full: Affects 75% of keys. Concerns a, b."},
		},
		"a blocked push": {
			with(grid(""), moving), []Report{from('b', about(PushBlocked, "c"))},
			Warning, []string{"push_blocked: Affects 25% of keys. Concerns c.", "rehashing: Affects 25% of keys."},
		},
		"reports that the log has overtaken": {
			grid("b"), []Report{from('a', about(PushBlocked, "c"), about(Silent, "b"), about(Joining))},
			Warning, []string{"copies_missing: Affects 50% of keys. Concerns b."},
		},
		"a cause that explains others, for its own node only": {
			grid(""), []Report{from('a', about(CutOff), about(LogUnreachable)), from('b', about(Silent, "a", "c"))},
			Critical, []string{"cut_off: Affects 50% of keys. Concerns a.", "silent: Affects 50% of keys. Concerns c."},
		},
		"a silent member that nobody can declare down": {
			grid(""), []Report{from('a', about(LogUnreachable), about(Silent, "b"))},
			Critical, []string{"silent: Affects 50% of keys. Concerns b.", "log_unreachable: Concerns a."},
		},
		"a cause of a later release": {grid(""), []Report{from('a', about("novel"))}, Warning, []string{"novel: Concerns a."}},
		"no grid yet":                {&events.State{}, []Report{from('a', about(Joining))}, Busy, []string{"joining: Concerns a."}},
	} {
		t.Run(name, func(t *testing.T) {
			v := Judge(c.state, c.reports)
			var got []string
			for _, p := range v.Problems {
				got = append(got, string(p.Cause)+": "+p.Text)
			}
			assert.Equal(t, c.want, got)
			assert.Equal(t, c.level, v.Level)
			slices.Reverse(c.reports)
			assert.Equal(t, v, Judge(c.state, c.reports))
		})
	}
}

func TestEveryCauseHasARemedyAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/monitoring.md")
	require.NoError(t, err)
	for _, r := range rules {
		assert.True(t, r.level == Busy || r.remedy != "", "%s has no remedy", r.cause)
		assert.Regexp(t, "(?m)^\\| `"+string(r.cause)+"` \\| "+string(r.level)+" \\|", string(manual))
	}
}
