package route_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/route"
	"github.com/pushgrid/pushgrid/ring"
)

const timeout = 10 * time.Second

var (
	grid          = uuid.UUID{9}
	first, second = ring.ID{1}, ring.ID{2}

	read  = kv.Op{Kind: kv.Get, Key: []byte("k")}
	write = kv.Op{Kind: kv.Put, Key: []byte("k"), Value: []byte("v")}
)

// scene is a router for a grid of one segment, whose heads the test plays.
type scene struct {
	*route.Router
	t   *testing.T
	now time.Duration
	// sent holds each attempt so far, and finished counts the calls that have ended.
	sent     []attempt
	finished int
}

type attempt struct {
	wire.Request
	to     ring.ID
	writes bool
}

func newScene(t *testing.T) *scene {
	s := &scene{Router: route.New(route.Config{Session: 7, Started: 1000, Timeout: timeout, Limits: flow.Default()}), t: t}
	s.lead(first)
	return s
}

func (s *scene) Finished(*kv.Call) { s.finished++ }

// lead gives the segment a new head.
func (s *scene) lead(head ring.ID) {
	position := s.Table().Position + 1
	s.SetTable(&wire.Table{Grid: grid, Position: position, Routes: []wire.Route{{Head: head, Epoch: position}}})
	s.flush()
}

func (s *scene) submit(op kv.Op) *kv.Call {
	call := &kv.Call{Ops: []kv.Op{op}}
	s.Submit(call, s)
	s.flush()
	return call
}

func (s *scene) flush() {
	for _, f := range s.Flush(nil) {
		require.NoError(s.t, wire.ReadRequests(f.Data, func(q wire.Request) { s.sent = append(s.sent, attempt{q, f.To, f.Writes}) }))
	}
}

func (s *scene) last() attempt { return s.sent[len(s.sent)-1] }

func (s *scene) tick() {
	s.now += 50 * time.Millisecond
	s.Advance(s.now)
	s.Tick()
	s.flush()
}

// retry lets time pass until there is another attempt, or no call is left.
func (s *scene) retry() {
	for before := len(s.sent); len(s.sent) == before && !s.Idle(); {
		s.tick()
	}
}

// outlast lets time pass until no call is left.
func (s *scene) outlast() {
	for !s.Idle() {
		s.tick()
	}
}

func (s *scene) respond(a attempt, p wire.Response) {
	p.Number, p.Attempt = a.ID.Number, a.Attempt
	require.NoError(s.t, s.Receive(p.Append(nil)))
	s.flush()
}

func (s *scene) refuse(a attempt, code kv.Code) {
	s.respond(a, wire.Response{Refused: true, Code: code})
}

func (s *scene) answer(a attempt) {
	s.respond(a, wire.Response{Results: wire.AppendResults(nil, []kv.Result{{Version: 42}})})
}

func TestEachErrorSaysWhetherTheCallMayHaveBeenApplied(t *testing.T) {
	not, unknown := kv.ErrNotApplied, kv.ErrOutcomeUnknown
	for name, c := range map[string]struct {
		op             kv.Op
		then           func(s *scene)
		outcome, cause error
	}{
		"an invalid call":         {kv.Op{}, func(*scene) {}, not, kv.ErrInvalid},
		"a refusal":               {write, func(s *scene) { s.refuse(s.last(), kv.ErrFull) }, not, kv.ErrFull},
		"a write without answer":  {write, (*scene).outlast, unknown, kv.ErrTimeout},
		"a read without answer":   {read, (*scene).outlast, not, kv.ErrTimeout},
		"a close during a write":  {write, (*scene).Close, unknown, kv.ErrClosed},
		"a write that is dropped": {write, func(s *scene) { s.Abandon(s.last().ID.Number, context.Canceled) }, unknown, context.Canceled},
		"a refusal after a lost attempt": {write, func(s *scene) {
			s.retry()
			s.refuse(s.last(), kv.ErrFull)
		}, unknown, kv.ErrFull},
		"a refusal of both attempts": {write, func(s *scene) {
			s.retry()
			s.refuse(s.sent[0], kv.ErrMoved)
			s.refuse(s.sent[1], kv.ErrFull)
		}, not, kv.ErrFull},
		"a failed check after a lost attempt": {write, func(s *scene) {
			s.retry()
			s.respond(s.last(), wire.Response{Code: kv.ErrCheckFailed})
		}, not, kv.ErrCheckFailed},
		"a forgotten call after a lost attempt": {write, func(s *scene) {
			s.retry()
			s.refuse(s.last(), kv.ErrForgotten)
		}, unknown, kv.ErrForgotten},
		"a head that dies with the write": {write, func(s *scene) {
			s.lead(ring.ID{})
			s.outlast()
		}, unknown, kv.ErrUnavailable},
		"a head that dies after refusing": {write, func(s *scene) {
			s.refuse(s.last(), kv.ErrBusy)
			s.lead(ring.ID{})
			s.outlast()
		}, not, kv.ErrUnavailable},
		"more refusals than can be told apart": {write, func(s *scene) {
			for !s.Idle() {
				s.refuse(s.last(), kv.ErrBusy)
				s.retry()
			}
		}, unknown, kv.ErrTimeout},
		"a grid that is made anew": {write, func(s *scene) {
			s.SetTable(&wire.Table{Grid: uuid.UUID{8}, Routes: []wire.Route{{Head: first}}})
		}, unknown, kv.ErrUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			call := s.submit(c.op)
			c.then(s)
			require.Equal(t, 1, s.finished)
			require.ErrorIs(t, call.Err, c.outcome)
			require.ErrorIs(t, call.Err, c.cause)
			require.NotEqual(t, errors.Is(call.Err, not), errors.Is(call.Err, unknown))
		})
	}
}

func TestACallFollowsItsHeadUnderTheSameID(t *testing.T) {
	s := newScene(t)
	call := s.submit(write)
	s.tick()
	s.lead(second)
	require.Len(t, s.sent, 2)
	require.Equal(t, second, s.last().to)
	require.Equal(t, s.sent[0].ID, s.last().ID)

	s.answer(s.sent[0])
	s.answer(s.sent[1])
	require.Equal(t, 1, s.finished)
	require.NoError(t, call.Err)
	require.EqualValues(t, 42, call.Results[0].Version)
}

func TestTheOldHeadsRefusalDoesNotDelayTheCallToTheNewOne(t *testing.T) {
	s := newScene(t)
	s.submit(write)
	s.SetTable(&wire.Table{Grid: grid, Position: 2, Routes: []wire.Route{{Head: second, Epoch: 2}}})
	s.refuse(s.sent[0], kv.ErrMoved)
	require.Equal(t, second, s.last().to)
}

func TestACallFromAClockThatIsBehindIsBornAgain(t *testing.T) {
	s := newScene(t)
	s.submit(write)
	s.respond(s.last(), wire.Response{Refused: true, Code: kv.ErrForgotten, Floor: 5000})
	s.retry()
	require.Zero(t, s.finished)
	require.Greater(t, s.last().ID.Born, uint64(5000))
}

func TestAnOlderTableIsIgnored(t *testing.T) {
	s := newScene(t)
	old := s.Table()
	s.lead(second)
	s.SetTable(old)
	s.submit(read)
	require.Equal(t, second, s.last().to)
}

func TestARequestNamesTheOldestUnfinishedCallAndItsSubject(t *testing.T) {
	s := newScene(t)
	s.submit(write)
	s.submit(read)
	require.Equal(t, s.sent[0].ID.Number, s.last().ID.Oldest)
	require.Equal(t, []bool{true, false}, []bool{s.sent[0].writes, s.sent[1].writes})

	s.answer(s.sent[0])
	s.submit(write)
	require.Equal(t, s.sent[1].ID.Number, s.last().ID.Oldest)
}

func TestWhatTheWindowHoldsBackWasNotApplied(t *testing.T) {
	s := newScene(t)
	large := kv.Op{Kind: kv.Put, Key: []byte("k"), Value: make([]byte, 3<<20)}
	calls := []*kv.Call{s.submit(large), s.submit(large), s.submit(large), s.submit(large)}
	require.Len(t, s.sent, 2)
	s.answer(s.sent[0])
	require.Len(t, s.sent, 3)

	s.Close()
	require.ErrorIs(t, calls[2].Err, kv.ErrOutcomeUnknown)
	require.ErrorIs(t, calls[3].Err, kv.ErrNotApplied)
	require.ErrorIs(t, s.submit(read).Err, kv.ErrClosed)
}

func TestCallsThatWaitForTheWindowDoNotKeepTheFlusherBusy(t *testing.T) {
	s := newScene(t)
	for range 10 {
		s.submit(kv.Op{Kind: kv.Put, Key: []byte("k"), Value: make([]byte, 2<<20)})
	}
	require.Less(t, len(s.sent), 10)
	require.False(t, s.Pending())

	require.NoError(t, s.Receive((&wire.Response{Number: 1, Attempt: 1, Code: kv.ErrCheckFailed}).Append(nil)))
	require.True(t, s.Pending())
}

func TestAGridOfFormat1GetsRequestsThatItCanRead(t *testing.T) {
	s := newScene(t)
	s.submit(kv.Op{Kind: kv.Put, Key: []byte("k"), Value: make([]byte, 2<<20)})
	s.retry()
	require.Zero(t, s.last().Room)
	require.Greater(t, len(s.last().Ops), 2<<20)
}

// cancelling is a lock whose holder's context ends as soon as its requests are out.
type cancelling struct {
	sync.Mutex
	scene  *scene
	cancel context.CancelFunc
}

func (c *cancelling) Unlock() {
	c.scene.flush()
	c.cancel()
	c.Mutex.Unlock()
}

func TestDoEndsWithItsContext(t *testing.T) {
	s := newScene(t)
	ctx, cancel := context.WithCancel(t.Context())
	lock, calls := &cancelling{scene: s, cancel: cancel}, []kv.Call{{Ops: []kv.Op{write}}, {Ops: []kv.Op{read}}}

	s.Do(ctx, lock, kv.Expand, calls)
	require.ErrorIs(t, calls[0].Err, kv.ErrOutcomeUnknown)
	require.ErrorIs(t, calls[1].Err, kv.ErrNotApplied)

	s.Do(ctx, lock, kv.Expand, calls)
	require.ErrorIs(t, calls[0].Err, kv.ErrNotApplied)
	require.ErrorIs(t, calls[0].Err, context.Canceled)
	require.Len(t, s.sent, 2)
}
