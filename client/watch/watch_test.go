package watch_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/route"
	"github.com/pushgrid/pushgrid/client/watch"
	"github.com/pushgrid/pushgrid/ring"
)

// stage is a watch of two segments, whose heads a test plays. The simulator has the real ones.
type stage struct {
	*testing.T
	router  *route.Router
	watcher *watch.Watcher
	watch   *watch.Watch
	a, b    wire.Part
}

var routes = []wire.Route{{Head: ring.ID{1}}, {Head: ring.ID{2}}}

func newStage(t *testing.T) *stage {
	s := &stage{T: t, router: route.New(route.Config{}), a: wire.Part{Name: 1, Serial: 1, Attempt: 1}, b: wire.Part{Name: 2, Serial: 1, Attempt: 1}}
	s.router.SetTable(&wire.Table{Format: 2, Routes: routes})
	s.watcher = watch.New(s.router, watch.DefaultLimits())
	var err error
	s.watch, err = s.watcher.Open(watch.Spec{Filter: wire.Filter{Databases: 1}, MaxLag: time.Second}, func() {})
	require.NoError(t, err)
	return s
}

// tell sends notices a byte at a time, and returns the kinds of the events that they make.
func (s *stage) tell(feed *wire.Part, notices ...wire.Notice) (kinds []watch.Kind) {
	for _, n := range notices {
		for _, b := range n.Append(nil) {
			feed.Data = []byte{b}
			require.NoError(s, s.watcher.Receive(feed.Append(nil)))
			feed.Offset++
		}
	}
	events, err := s.watch.Next()
	require.NoError(s, err)
	for _, e := range events {
		kinds = append(kinds, e.Kind)
	}
	return kinds
}

func begin(epoch, seq uint64) wire.Notice {
	return wire.Notice{Kind: wire.NoticeBegin, Epoch: epoch, Seq: seq}
}

var change = wire.Notice{Kind: wire.NoticeChange, Entry: kv.Entry{Key: []byte("k")}}

func TestAFormerHeadIsNotListenedTo(t *testing.T) {
	s := newStage(t)
	require.Equal(t, []watch.Kind{watch.Gap}, s.tell(&s.b, begin(5, 20)))
	require.Empty(t, s.tell(&s.a, begin(4, 10), change))
	require.Equal(t, []watch.Kind{watch.Changed}, s.tell(&s.b, change))
}

func TestTheSameNumberIsTheSameRecordOnlyAcrossAHandover(t *testing.T) {
	s := newStage(t)
	s.tell(&s.a, begin(4, 10))
	require.Empty(t, s.tell(&s.b, begin(5, 10)))
	require.Equal(t, []watch.Kind{watch.Gap}, s.tell(&s.a, begin(7, 10)))
}

func TestAWatermarkCoversOnlyItsHeadsSegments(t *testing.T) {
	s := newStage(t)
	watermark := wire.Notice{Kind: wire.NoticeWatermark, Stamp: time.Second}
	require.Equal(t, []watch.Kind{watch.Gap}, s.tell(&s.a, begin(1, 0), watermark))
	require.Equal(t, []watch.Kind{watch.Gap, watch.Watermark, watch.CaughtUp}, s.tell(&s.b, wire.Notice{Kind: wire.NoticeBegin, Segment: 1}, watermark))

	watermark.Stamp *= 2
	s.tell(&s.a, wire.Notice{Kind: wire.NoticeEnd}, watermark)
	s.tell(&s.b, watermark)
	require.Equal(t, time.Second, s.watch.AsOf())
}

func TestTwoFeedsOfOneNameAreNotMixed(t *testing.T) {
	s := newStage(t)
	s.tell(&s.a, begin(1, 0))
	twin := s.a
	twin.Serial++
	require.Empty(t, s.tell(&twin, change))
}

func TestASegmentThatItsHeadDoesNotBeginAgainPutsTheTableInDoubt(t *testing.T) {
	s, now := newStage(t), time.Duration(0)
	s.tell(&s.a, begin(1, 0))
	s.tell(&s.b, wire.Notice{Kind: wire.NoticeBegin, Segment: 1})
	doubts := func(heard ...*wire.Part) bool {
		now += time.Second
		s.watcher.Advance(now)
		for _, feed := range heard {
			s.tell(feed, wire.Notice{Kind: wire.NoticeWatermark, Stamp: now})
		}
		s.watcher.Tick()
		return s.watcher.Stale()
	}
	require.False(t, doubts(&s.a, &s.b))

	// The head has dropped the feed, and handed the segment over meanwhile.
	require.NoError(t, s.watcher.Receive((&wire.Part{Name: s.a.Name}).Append(nil)))
	doubts(&s.b)
	require.True(t, doubts(&wire.Part{Name: 3, Serial: 2, Attempt: 1}, &s.b))
}

func TestAWatchEndsWithItsGrid(t *testing.T) {
	s := newStage(t)
	s.router.SetTable(&wire.Table{Grid: uuid.Max, Format: 2, Routes: routes[:1]})
	s.watcher.Flush(nil)
	_, err := s.watch.Next()
	require.ErrorIs(t, err, kv.ErrUnavailable)
}

func FuzzFeed(f *testing.F) {
	first := begin(1, 0)
	f.Add(change.Append(first.Append(nil)))
	f.Add([]byte{1, 0, 0, 0})
	f.Add((&wire.Notice{Kind: wire.NoticeEnd, Segment: 2}).Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := newStage(t)
		s.a.Data = data
		require.NoError(t, s.watcher.Receive(s.a.Append(nil)))
		if _, err := s.watch.Next(); err != nil {
			require.ErrorIs(t, err, wire.ErrMalformed)
		}
	})
}
