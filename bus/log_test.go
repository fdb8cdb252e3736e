package bus

import (
	"bytes"
	"context"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func streamInfo(t *testing.T, log *Log) *jetstream.StreamInfo {
	t.Helper()
	stream, err := persist(patient(t), log, log.lookUp)
	require.NoError(t, err)
	return stream.CachedInfo()
}

func requireBounds(t *testing.T, log *Log, wantFirst, wantLast uint64) {
	t.Helper()
	first, last, err := log.Bounds(patient(t))
	require.NoError(t, err)
	require.Equal(t, []uint64{wantFirst, wantLast}, []uint64{first, last})
}

func TestTheLifeOfALog(t *testing.T) {
	ctx, log := patient(t), openLog(t, startServer(t, "").URL())
	require.Error(t, log.Append(ctx, "join", nil))
	exists, err := log.Exists(ctx)
	require.NoError(t, err)
	require.False(t, exists)

	require.NoError(t, log.Create(ctx, 1))
	requireBounds(t, log, 1, 0)
	require.NoError(t, log.AppendAfter(ctx, "join", nil, 0))
	require.ErrorIs(t, log.AppendAfter(ctx, "join", nil, 0), ErrConflict)
	require.NoError(t, log.Append(ctx, "view", nil))
	require.NoError(t, log.Append(ctx, "view", nil))
	for kind, want := range map[string]uint64{"join": 1, "view": 3, "down": 0} {
		position, err := log.LastOf(ctx, kind)
		require.NoError(t, err)
		require.Equal(t, want, position, kind)
	}

	for _, trim := range []struct{ before, first uint64 }{{0, 1}, {3, 3}, {2, 3}, {99, 4}} {
		require.NoError(t, log.Trim(ctx, trim.before))
		requireBounds(t, log, trim.first, 3)
	}

	require.NoError(t, log.Destroy(ctx))
	require.NoError(t, log.Destroy(ctx))
	_, _, err = log.Bounds(ctx)
	require.ErrorIs(t, err, ErrLogDeleted)
	require.NoError(t, log.Create(ctx, 50))
	requireBounds(t, log, 50, 49)
	require.NoError(t, log.AppendAfter(ctx, "checkpoint", nil, 49))
}

func TestRacingCreatorsGetOneLogWithEveryReplicaThereIs(t *testing.T) {
	t.Parallel()
	const creators = 30
	for name, size := range map[string]int{"one server": 1, "two servers": 2, "three servers": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var url string
			if size == 1 {
				url = startServer(t, "").URL()
			} else {
				_, url = startCluster(t, size)
			}
			logs := make([]*Log, creators)
			for i := range logs {
				logs[i] = openLog(t, url)
			}
			var racing sync.WaitGroup
			for _, log := range logs {
				racing.Go(func() {
					assert.NoError(t, log.Create(patient(t), 1))
					assert.NoError(t, log.Append(patient(t), "join", nil))
				})
			}
			racing.Wait()
			requireBounds(t, logs[0], 1, creators)
			require.Equal(t, size, streamInfo(t, logs[0]).Config.Replicas)
		})
	}
}

func TestAServerThatIsDownStillCountsAsAReplica(t *testing.T) {
	t.Parallel()
	servers, url := startCluster(t, 3)
	earlier := createLog(t, url) // shows that the cluster knows all three
	require.NoError(t, earlier.Destroy(patient(t)))
	require.NoError(t, servers[2].Close())
	require.Equal(t, 3, streamInfo(t, createLog(t, url)).Config.Replicas)
}

func TestALogGainsAReplicaWhenTheThirdServerAppears(t *testing.T) {
	t.Parallel()
	routes := []string{freeAddr(t), freeAddr(t), freeAddr(t)}
	first := startPeer(t, routes[:2], 0)
	startPeer(t, routes[:2], 1)
	log := createLog(t, first.URL(), "a")
	require.Equal(t, 2, streamInfo(t, log).Config.Replicas)
	wantsServers, err := log.RaiseReplicas(patient(t))
	require.NoError(t, err)
	require.True(t, wantsServers)

	startPeer(t, routes, 2)
	require.Eventually(t, func() bool {
		wantsServers, err := log.RaiseReplicas(patient(t))
		return err == nil && !wantsServers
	}, patience, 100*time.Millisecond)
	require.Equal(t, 3, streamInfo(t, log).Config.Replicas)
	follow(t, log, 1).expect(t, "a")
}

func TestLargeEventsAreCompressed(t *testing.T) {
	view := bytes.Repeat([]byte(`{"owners":[0,1]},`), 10_000)
	log := createLog(t, startServer(t, smallPayload).URL(), string(view))
	fits := randomBytes(1, 4096-headerRoom)
	require.NoError(t, log.AppendAfter(patient(t), "view", fits, 1))
	follow(t, log, 1).expect(t, string(view), string(fits))

	err := log.Append(patient(t), "view", randomBytes(1, 5000))
	require.ErrorIs(t, err, ErrTooLarge)
	require.ErrorContains(t, err, "max_payload")
}

func FuzzEventPacking(f *testing.F) {
	f.Add(bytes.Repeat([]byte("event"), 100))
	f.Add([]byte("\x1f\x8b\x08 damaged"))
	f.Fuzz(func(t *testing.T, data []byte) {
		require.LessOrEqual(t, len(unpack(nats.Header{encodingHeader: {gzipEncoding}}, data)), MaxEvent)
		if msg := nats.NewMsg("log"); pack(msg, data, 256) == nil {
			require.Equal(t, data, unpack(msg.Header, msg.Data))
		}
	})
}

func TestMissingJetStreamIsExplained(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ url, domain, advice string }{
		{startBareServer(t).ClientURL(), "", "-js"},
		{startServer(t, "").URL(), "elsewhere", "--js-domain"},
		{startServer(t, "accounts: {a: {users: [{user: u}]}}, no_auth_user: u").URL(), "", "account"},
	} {
		_, err := API{Domain: tc.domain}.OpenLog(patient(t), connect(t, tc.url), testSubjects(t))
		require.ErrorIs(t, err, ErrNoJetStream)
		require.ErrorContains(t, err, tc.advice)
	}
}

func TestAnObserverNeedsOnlyTheDocumentedRights(t *testing.T) {
	t.Parallel()
	s := startServer(t, `jetstream: {domain: hub}, authorization: {users: [
		{user: node, password: p}
		{user: observer, password: p, permissions: {subscribe: "_INBOX.>", publish: [
			"$JS.API.STREAM.INFO.PUSHGRID_test", "$JS.API.STREAM.MSG.GET.PUSHGRID_test",
			"$JS.API.CONSUMER.CREATE.PUSHGRID_test.*", "$JS.API.CONSUMER.INFO.PUSHGRID_test.*",
			"$JS.API.CONSUMER.MSG.NEXT.PUSHGRID_test.*", "$JS.API.CONSUMER.DELETE.PUSHGRID_test.*"]}}
	]}`)
	observer, err := API{Domain: "hub"}.OpenLog(patient(t), connect(t, "observer:p@"+s.config.Listen), testSubjects(t))
	require.NoError(t, err)
	createLog(t, "node:p@"+s.config.Listen, "a")
	follow(t, observer, 1).expect(t, "a")
	_, err = observer.LastOf(patient(t), "note")
	require.NoError(t, err)
	require.NoError(t, observer.nc.LastError())

	brief, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	require.ErrorIs(t, observer.Append(brief, "note", nil), nats.ErrPermissionViolation)
}
