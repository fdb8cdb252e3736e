package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

func TestAScriptLocksTheKeysThatItDidNotDeclare(t *testing.T) {
	s := openBank(t, false)
	// The check fails while y is not at hand, so z comes to light only in the second run.
	check := kv.Op{Kind: kv.Check, If: kv.IfValue, Key: []byte(y), Expect: []byte("0")}
	require.NoError(t, s.outcome(s.transact(sim.Scripted{Caller: s.e, Declared: 1}, increment(x), check, increment(z))))
	s.rest()
	s.expect(s.b, "1", "0", "1")
}

func TestAScriptWhoseHeadDiesIsAppliedOnce(t *testing.T) {
	s := openBank(t, false)
	acks := s.delay(wire.Ack, s.b, s.a)
	s.lose(kv.Unlock, s.c)
	p := s.transact(sim.Scripted{Caller: s.e, Declared: 1}, increment(x), increment(y))
	s.await("the script has been committed", acks.struck)
	s.drops = nil
	s.a.Crash()
	require.NoError(t, s.outcome(p))
	s.rest()
	s.expect(s.b, "1", "1")
}
