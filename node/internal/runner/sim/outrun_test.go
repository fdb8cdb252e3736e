package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// outrunMove is the move of a 32 MiB segment from a to b, whose link is far slower
// than the writer on a.
type outrunMove struct {
	*story
	a, b    *sim.Node
	stopped bool
	// longest is the most time that a write has taken.
	longest time.Duration
}

func beginOutrunMove(t *testing.T) *outrunMove {
	s := tell(t, sim.Setup{Owners: 1, Tune: func(tuning *core.Tuning) {
		tuning.Push = core.DefaultTuning().Push
		tuning.Push.Window = 1 << 20
	}})
	m := &outrunMove{story: s, a: s.node(), b: s.node()}
	s.place(m.a)
	value := strings.Repeat("x", 128<<10)
	for i := range 256 {
		s.do(m.a, put(fmt.Sprint("large", i), value))
	}

	m.b.Delay = 20 * time.Millisecond
	s.aim(m.b)
	m.write(put("flood", value))
	s.await("the writer has been slowed", func() bool { return m.longest > 10*time.Millisecond })
	return m
}

// write repeats op, a millisecond after each answer.
func (m *outrunMove) write(op kv.Op) {
	began := m.Now()
	m.a.Call(op, func(call *kv.Call) {
		require.NoError(m.t, call.Err)
		if m.longest = max(m.longest, m.Now()-began); !m.stopped {
			m.After(time.Millisecond, func() { m.write(op) })
		}
	})
}

func TestWritesThatOutrunAPushAreSlowedButNeverStop(t *testing.T) {
	m := beginOutrunMove(t)
	slowed := m.Now()
	m.await("the move ends", func() bool { return slices.Equal(m.segment().Chain, owners(m.b)) })
	m.stopped = true
	took := m.Now() - slowed
	m.settle()
	require.Less(t, m.longest, took/5, "the longest write, against the whole move")
	require.Less(t, m.longest, time.Second)
	m.CheckCopies()
}

func TestAReceiverThatFreezesWhileWritesAreSlowedLetsThemGo(t *testing.T) {
	m := beginOutrunMove(t)
	m.b.Freeze()
	m.Run(time.Second)
	before := status(m.a).Counters.Writes
	m.Run(moment)
	m.stopped = true
	require.Greater(t, status(m.a).Counters.Writes, before+50)

	m.b.Thaw()
	m.awaitChain(m.b)
}
