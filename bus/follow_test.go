package bus

import (
	"context"
	"errors"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
)

// following is a call of Follow in progress.
type following struct {
	records   chan Delivery
	reachable chan bool
	ended     chan error
	stop      context.CancelFunc
	last      Delivery
}

func follow(t *testing.T, log *Log, from uint64) *following {
	ctx, stop := context.WithCancel(t.Context())
	f := &following{records: make(chan Delivery, 4096), reachable: make(chan bool, 64), ended: make(chan error, 1), stop: stop}
	go func() {
		f.ended <- log.Follow(ctx, from, func(r Delivery) { f.records <- r }, func(ok bool) { f.reachable <- ok })
	}()
	return f
}

// expect reads the next events, passing over true repeats of the last one.
func (f *following) expect(t *testing.T, events ...string) {
	t.Helper()
	for len(events) > 0 {
		select {
		case r := <-f.records:
			if r.Position != f.last.Position || string(r.Data) != string(f.last.Data) {
				require.Equal(t, events[0], string(r.Data))
				f.last, events = r, events[1:]
			}
		case err := <-f.ended:
			require.FailNow(t, "Follow ended", "%v", err)
		case <-time.After(patience):
			require.FailNow(t, "no record", "awaiting %q", events[0])
		}
	}
}

func TestFollowDeliversFromTheFirstRetainedRecordAndCleansUp(t *testing.T) {
	ctx, log := patient(t), createLog(t, startServer(t, "").URL(), "a", "b", "c")
	require.NoError(t, log.Trim(ctx, 2))
	f := follow(t, log, 1)
	f.expect(t, "b")
	require.EqualValues(t, 2, f.last.Position)
	require.EqualValues(t, 1, f.last.Pending)
	require.WithinDuration(t, time.Now(), f.last.Time, patience)
	require.NoError(t, log.Append(ctx, "note", []byte("d")))
	f.expect(t, "c", "d")
	require.Zero(t, f.last.Pending)

	f.stop()
	require.ErrorIs(t, receive(t, f.ended), context.Canceled)
	require.Eventually(t, func() bool { return streamInfo(t, log).State.Consumers == 0 }, patience, 10*time.Millisecond)
}

func TestFollowReadsABacklogLargerThanItsPrefetch(t *testing.T) {
	var events []string
	for i := range 3 * prefetchBytes >> 19 {
		events = append(events, string(randomBytes(byte(i), 1<<19)))
	}
	follow(t, createLog(t, startServer(t, "").URL(), events...), 0).expect(t, events...)
}

func TestFollowEndsWithItsConnection(t *testing.T) {
	log := createLog(t, startServer(t, "").URL(), "a")
	f := follow(t, log, 1)
	f.expect(t, "a")
	log.nc.Close()
	require.ErrorIs(t, receive(t, f.ended), nats.ErrConnectionClosed)
}

func TestFollowResumesAtTheLastRecordAfterARestart(t *testing.T) {
	t.Parallel()
	s := startServer(t, "")
	f := follow(t, createLog(t, s.URL(), "a", "b"), 1)
	f.expect(t, "a", "b")
	require.True(t, receive(t, f.reachable))

	require.NoError(t, s.Close())
	require.False(t, receive(t, f.reachable))
	s.start(t)
	require.True(t, receive(t, f.reachable))
	require.Equal(t, f.last, receive(t, f.records))
	createLog(t, s.URL(), "c")
	f.expect(t, "c")
}

func TestFollowNoticesDamage(t *testing.T) {
	t.Parallel()
	// restore puts back a backup of the server that was taken after event "a".
	type scene struct {
		url     string
		log     *Log
		restore func()
	}
	for name, tc := range map[string]struct {
		damage func(*testing.T, scene)
		want   error
	}{
		"deleted": {func(t *testing.T, s scene) { require.NoError(t, s.log.Destroy(patient(t))) }, ErrLogDeleted},
		"replaced": {func(t *testing.T, s scene) {
			require.NoError(t, s.log.Destroy(patient(t)))
			createLog(t, s.url, "x", "y", "z")
		}, ErrLogReplaced},
		"rewound": {func(_ *testing.T, s scene) { s.restore() }, ErrLogRewound},
		"forked":  {func(t *testing.T, s scene) { s.restore(); createLog(t, s.url, "not b") }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, backup := startServer(t, ""), t.TempDir()
			createLog(t, s.URL(), "a")
			require.NoError(t, os.CopyFS(backup, os.DirFS(s.config.StoreDir)))
			log := createLog(t, s.URL(), "b")
			f := follow(t, log, 1)
			f.expect(t, "a", "b")

			tc.damage(t, scene{s.URL(), log, func() {
				require.NoError(t, s.Close())
				s.config.StoreDir = backup
				s.start(t)
			}})
			if tc.want == nil {
				f.expect(t, "not b")
				require.EqualValues(t, 2, f.last.Position)
				return
			}
			require.ErrorIs(t, receive(t, f.ended), tc.want)
			for len(f.records) > 0 {
				require.Equal(t, "b", string((<-f.records).Data))
			}
		})
	}
}

// appendAt makes sure that the log holds its position's number at a position.
func appendAt(t *testing.T, log *Log, position uint64) string {
	t.Helper()
	event := strconv.FormatUint(position, 10)
	require.Eventually(t, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		err := log.AppendAfter(ctx, "note", []byte(event), position-1)
		return err == nil || errors.Is(err, ErrConflict) && streamInfo(t, log).State.LastSeq == position
	}, patience, 10*time.Millisecond)
	return event
}

func TestFollowSurvivesRestartsOfACluster(t *testing.T) {
	t.Parallel()
	servers, url := startCluster(t, 3)
	writer := createLog(t, url)
	var followers []*following
	for _, s := range servers {
		followers = append(followers, follow(t, openLog(t, s.URL()), 1))
	}
	var position uint64
	allHear := func() {
		position++
		event := appendAt(t, writer, position)
		appended := time.Now()
		for _, f := range followers {
			f.expect(t, event)
		}
		t.Logf("record %d reached every follower after %v", position, time.Since(appended))
	}

	allHear()
	for _, s := range servers {
		require.NoError(t, s.Close())
		allHear()
		s.start(t)
		require.Eventually(t, func() bool {
			replicas := streamInfo(t, writer).Cluster.Replicas
			return len(replicas) == 2 && replicas[0].Current && replicas[1].Current
		}, patience, 20*time.Millisecond)
	}
	for _, s := range servers {
		require.NoError(t, s.Close())
	}
	for _, s := range servers {
		s.start(t)
	}
	allHear()

	require.NoError(t, writer.Destroy(patient(t)))
	for _, f := range followers {
		require.ErrorIs(t, receive(t, f.ended), ErrLogDeleted)
	}
}

func TestAnEmptyLogIsRewoundOnlyIfMoreWasExpected(t *testing.T) {
	empty := &jetstream.StreamInfo{State: jetstream.StreamState{FirstSeq: 50, LastSeq: 49}}
	require.NoError(t, expectation{position: 50}.damage(empty))
	require.ErrorIs(t, expectation{position: 50, seen: true}.damage(empty), ErrLogRewound)
	require.ErrorIs(t, expectation{position: 51}.damage(empty), ErrLogRewound)
}

func TestACutOffLeaderIsNeverBelieved(t *testing.T) {
	heard := func(ago time.Duration) *jetstream.StreamInfo {
		return &jetstream.StreamInfo{Cluster: &jetstream.ClusterInfo{
			Leader:   "a",
			Replicas: []*jetstream.PeerInfo{{Name: "b", Current: true, Active: ago}, {Name: "c", Offline: true}},
		}}
	}
	var s suspicion
	began := time.Now()
	require.False(t, s.firm(heard(0), began), "one answer is not enough")
	require.False(t, s.firm(heard(11*time.Second), began.Add(10*time.Second)))
	require.True(t, s.firm(heard(time.Second), began.Add(11*time.Second)))
}
