package rehash_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/rehash"
	"github.com/pushgrid/pushgrid/ring"
)

// fullReceiver is c's part in a move from [a b] to [a c]. An old copy takes all its room.
type fullReceiver struct {
	rehash.Host
	state  *events.State
	old    rehash.Source
	answer wire.Verb
}

type oldCopy struct {
	rehash.Source
	epoch uint64
}

func (oldCopy) Bytes() int64    { return 1000 }
func (o oldCopy) Epoch() uint64 { return o.epoch }

func (*fullReceiver) ID() ring.ID                      { return c }
func (*fullReceiver) Room() (room, limit int64)        { return 0, 1000 }
func (*fullReceiver) Exhausted() bool                  { return false }
func (*fullReceiver) Stage(int) rehash.Sink            { return nil }
func (r *fullReceiver) State() *events.State           { return r.state }
func (r *fullReceiver) Source(int) rehash.Source       { return r.old }
func (r *fullReceiver) Invalidate(int)                 { r.old = nil }
func (r *fullReceiver) Send(_ ring.ID, m wire.Message) { r.answer = m.Verb }

func TestAnOldCopyGivesUpItsRoomOnlyIfNothingRestsOnIt(t *testing.T) {
	const epoch = 5
	for name, test := range map[string]struct {
		copyEpoch uint64
		offered   int64
		answer    wire.Verb
	}{
		"an earlier epoch's":                    {epoch - 1, 1000, wire.Accept},
		"one that would not free enough":        {epoch - 1, 1100, wire.Refuse},
		"one that may have confirmed a fence":   {epoch, 1000, wire.Refuse},
		"one that knows more than the log does": {epoch + 1, 1000, wire.Refuse},
	} {
		host := &fullReceiver{
			state: stateOf(events.Segment{Chain: ring.Owners{a, b}, Target: ring.Owners{a, c}, Epoch: epoch}),
			old:   oldCopy{epoch: test.copyEpoch},
		}
		r := rehash.NewReceiver(host, rehash.Limits{Turn: 1})
		require.NoError(t, r.Receive(b, wire.Message{Verb: wire.Offer, Epoch: epoch, Body: wire.AppendInt(nil, test.offered)}))
		r.Pump()
		require.Equal(t, test.answer, host.answer, name)
		require.Equal(t, test.answer == wire.Accept, host.old == nil, "%s is dropped", name)
	}
}
