package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
)

func TestOnlyTheMembersThatARehashAffectsSaySo(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	d := s.node()
	s.place(a, b)
	chunks := s.delay(wire.Offer, b, c)
	s.aim(a, c)
	s.Run(moment)
	require.Equal(t, []bool{false, true, true, false}, []bool{status(a).Affected, status(b).Affected, status(c).Affected, status(d).Affected})
	chunks.mend()
	s.settle()
	require.False(t, status(c).Affected)
}
