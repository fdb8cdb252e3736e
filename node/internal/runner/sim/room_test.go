package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// fillUp writes keys until one is refused for lack of room, and returns how many fitted.
func (s *story) fillUp(c sim.Caller) (keys int) {
	s.t.Helper()
	for ; ; keys++ {
		if err := s.outcome(begin(c, put(numbered(keys)))); err != nil {
			require.ErrorIs(s.t, err, kv.ErrFull)
			return keys
		}
	}
}

func TestAFullNodeThatWasFrozenGetsItsCopiesBack(t *testing.T) {
	for name, segments := range map[string]int{"one segment": 1, "many segments": 16} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, sim.Setup{Segments: segments, MaxMemory: 8000})
			a, b := s.node(), s.node()
			keys := s.fillUp(a)

			b.Freeze()
			s.Run(5 * time.Second)
			require.Equal(t, segments, status(a).Segments.MissingCopies)
			b.Thaw()
			s.await("b has its copies back", func() bool {
				require.LessOrEqual(t, status(b).Memory.Used, b.MaxMemory)
				return s.Settled()
			})
			s.CheckCopies()
			s.expectFilled(b, keys)
		})
	}
}
