package bus

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func account(limits string) string {
	return "accounts: {a: {jetstream: {" + limits + "}, users: [{user: u}]}}, no_auth_user: u"
}

func TestTheLogWorksWithinLimits(t *testing.T) {
	t.Parallel()
	for settings, size := range map[string]int64{
		"jetstream: {limits: {max_request_batch: 1000}}":                  -1,
		"jetstream: {limits: {max_request_batch: 1, max_ack_pending: 1}}": -1,
		account("max_mem: 0, max_ack_pending: 1, max_consumers: 1"):       -1,
		account("max_bytes_required: true"):                               wantedSize,
		account("max_bytes_required: true, max_file: 20M"):                16 << 20,
		account("max_bytes_required: true, disk_max_stream_bytes: 5M"):    4 << 20,
	} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			events := strings.Split(strings.Repeat("abcde", 4), "")
			log := createLog(t, startServer(t, settings).URL(), events...)
			follow(t, log, 1).expect(t, events...)
			assert.Equal(t, size, streamInfo(t, log).Config.MaxBytes)
		})
	}
}

func TestLimitsThatCannotBeMetAreExplained(t *testing.T) {
	t.Parallel()
	for limits, advice := range map[string]string{
		"max_bytes_required: true, max_file: 500K":              "max_file",
		"max_bytes_required: true, disk_max_stream_bytes: 500K": "disk_max_stream_bytes",
		"max_streams: 1": "max_streams",
	} {
		log := openLog(t, startServer(t, account(limits)).URL())
		_, err := log.js.CreateStream(patient(t), jetstream.StreamConfig{Name: "other", MaxBytes: 1})
		require.NoError(t, err)
		assert.ErrorContains(t, log.Create(patient(t), 1), advice)
	}

	log := createLog(t, startServer(t, account("max_consumers: 1")).URL(), "a")
	follow(t, log, 1).expect(t, "a")
	assert.ErrorContains(t, log.Follow(patient(t), 1, func(Delivery) {}, nil), "max_consumers")
}

func TestAReaderThatMayNotPullIsTold(t *testing.T) {
	t.Parallel()
	s := startServer(t, `authorization: {users: [{user: u, password: p, permissions: {publish: {deny: "$JS.API.CONSUMER.MSG.NEXT.>"}}}]}`)
	log := createLog(t, "u:p@"+s.config.Listen, "a")
	assert.ErrorIs(t, log.Follow(patient(t), 1, func(Delivery) {}, nil), nats.ErrPermissionViolation)
}

func TestAFullLogRefusesEventsAndDiscardsNone(t *testing.T) {
	t.Parallel()
	log := createLog(t, startServer(t, account("max_bytes_required: true, max_file: 2M")).URL())
	event, stored := make([]byte, 100<<10), uint64(0)
	for log.Append(patient(t), "view", event) == nil {
		stored++
		require.Less(t, stored, uint64(100))
	}
	requireBounds(t, log, 1, stored)
	assert.True(t, OutOfStorage(log.Refusing()), log.Refusing())
	reserves, err := log.Reserves(patient(t))
	require.NoError(t, err)
	assert.EqualValues(t, leastSize, reserves.Limit)
	assert.Less(t, reserves.Free, int64(len(event)))

	require.NoError(t, log.Trim(patient(t), stored))
	require.NoError(t, log.Append(patient(t), "view", event))
	assert.NoError(t, log.Refusing())
}

func TestALogInAnotherAccountIsReachedThroughAContext(t *testing.T) {
	t.Parallel()
	s := startServer(t, `no_auth_user: u, accounts: {
		log: {jetstream: enabled, exports: [{service: "$JS.API.>", response_type: stream}, {service: "pushgrid.test.log.*"}]}
		grid: {users: [{user: u}], imports: [
			{service: {account: log, subject: "$JS.API.>"}, to: "shared.js.>"}
			{service: {account: log, subject: "pushgrid.test.log.*"}}]}}`)
	config := Config{Context: writeFile(t, "context.json", fmt.Sprintf(`{"url": %q, "jetstream_api_prefix": "shared.js"}`, s.URL()))}
	nc, err := config.Connect(t.Name())
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	log, err := config.API().OpenLog(patient(t), nc, testSubjects(t))
	require.NoError(t, err)
	require.NoError(t, log.Create(patient(t), 1))
	require.NoError(t, log.Append(patient(t), "note", []byte("a")))
	follow(t, log.Via(connect(t, s.URL())), 1).expect(t, "a")

	_, err = API{Prefix: "mistyped"}.OpenLog(patient(t), nc, testSubjects(t))
	assert.ErrorContains(t, err, "--js-api-prefix")
}

func TestALargeMessageCrossesAHubWithASmallerPayloadThanItsLeaf(t *testing.T) {
	t.Parallel()
	link := freeAddr(t)
	hub := connect(t, startServer(t, fmt.Sprintf("server_name: hub, leafnodes: {listen: %q}", link)).URL())
	leaf := connect(t, startServer(t, fmt.Sprintf(`server_name: leaf, max_payload: 8MB, leafnodes: {remotes: [{url: "nats://%s"}]}`, link)).URL())
	arrived := make(chan []byte, 1)
	_, err := Listen(hub, "large", func(m Message) { arrived <- m.Data }, nil)
	require.NoError(t, err)
	_, err = hub.Subscribe("ping", func(m *nats.Msg) { _ = m.Respond(nil) })
	require.NoError(t, err)
	require.Eventually(t, func() bool { _, err := leaf.Request("ping", nil, time.Second); return err == nil }, patience, 10*time.Millisecond)

	for _, size := range []int{maxWhole, 1<<20 + 1, 2 << 20} {
		require.NoError(t, Send(leaf, "large", "", make([]byte, size)))
		assert.Len(t, receive(t, arrived), size)
	}
}

func TestServersBefore210AreToldApart(t *testing.T) {
	for version, old := range map[string]bool{"2.2.0": true, "2.9.25": true, "2.10.0": false, "2.11.0-RC.1": false, "3.0.0": false} {
		assert.Equal(t, old, errors.Is(checkVersion(version), ErrOldServer), version)
	}

	// Behind a newer leaf, only the loss of the stream's metadata shows an old hub.
	log := createLog(t, startServer(t, "").URL())
	require.ErrorIs(t, log.checkCreated(patient(t), &jetstream.StreamInfo{}), ErrOldServer)
	exists, err := log.Exists(patient(t))
	require.NoError(t, err)
	assert.False(t, exists)
}
