package wire_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// codec is one of the package's layouts, with a sample that sets every field.
type codec[T any] struct {
	sample T
	encode func(T) []byte
	decode func([]byte) (T, error)
}

// fuzz requires the sample to come back as it was, and whatever else decodes to
// come back the same when it is encoded again.
func (c codec[T]) fuzz(f *testing.F) {
	data := c.encode(c.sample)
	got, err := c.decode(data)
	require.NoError(f, err)
	require.Equal(f, c.sample, got)
	_, err = c.decode(data[:len(data)-1])
	require.ErrorIs(f, err, wire.ErrMalformed, "the sample is cut short")

	requireFixture(f, data)

	f.Add(data)
	f.Add(data[:len(data)/2])
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := c.decode(data)
		if err != nil {
			require.ErrorIs(t, err, wire.ErrMalformed)
			return
		}
		encoded := c.encode(value)
		if len(encoded) == 0 { // A run of nothing has no frame.
			return
		}
		again, err := c.decode(encoded)
		require.NoError(t, err)
		require.Equal(t, encoded, c.encode(again))
	})
}

// run returns the codec of a layout that holds any number of items.
func run[T any](add func(*T, []byte) []byte, read func([]byte, func(T)) error, sample ...T) codec[[]T] {
	return codec[[]T]{
		sample: sample,
		encode: func(items []T) (data []byte) {
			for i := range items {
				data = add(&items[i], data)
			}
			return data
		},
		decode: func(data []byte) (items []T, err error) {
			err = read(data, func(item T) { items = append(items, item) })
			return items, err
		},
	}
}

var (
	a, b       = ring.ID{0xa}, ring.ID{0xb}
	key, value = []byte("key"), []byte("value")
	callID     = wire.CallID{Session: math.MaxUint64, Number: 300, Oldest: 200, Born: 1 << 41}
)

func FuzzHeartbeat(f *testing.F) {
	codec[wire.Heartbeat]{
		wire.Heartbeat{
			From: a, Sent: time.Hour, Room: -5, Grid: uuid.UUID{1}, Era: 2, Position: 3, Digest: 4, LogBroken: true,
			Grants: wire.AppendGrant(nil, b, time.Second),
		},
		func(h wire.Heartbeat) []byte { return h.Frame() },
		wire.ReadHeartbeat,
	}.fuzz(f)
}

func FuzzLinkHeader(f *testing.F) {
	codec[wire.LinkHeader]{
		wire.LinkHeader{From: a, To: b, Lane: wire.Bulk, Flags: wire.LinkData | wire.LinkGap, Seq: 1 << 40, Ack: 7},
		func(h wire.LinkHeader) []byte {
			frame := make([]byte, wire.LinkHeaderSize)
			h.Put(frame)
			return frame
		},
		func(frame []byte) (wire.LinkHeader, error) {
			h, _, err := wire.ReadLink(frame)
			return h, err
		},
	}.fuzz(f)
}

func FuzzMessages(f *testing.F) {
	run((*wire.Message).Append, wire.ReadMessages,
		wire.Message{Verb: wire.Replicate, Segment: 16383, Epoch: 1 << 33, Number: 1 << 50, Body: value, Asker: wire.Asker{Subject: "_INBOX.a", Attempt: 2}},
		wire.Message{Verb: wire.Ack, Body: []byte{}},
	).fuzz(f)
}

func FuzzRequests(f *testing.F) {
	q := wire.Request{ID: callID, Attempt: 3, Epoch: 4, Generation: 5, Ops: value}
	run((*wire.Request).Append, wire.ReadRequests, q, q).fuzz(f)
}

func FuzzResponses(f *testing.F) {
	p := wire.Response{Number: 1, Attempt: 2, Refused: true, Code: kv.ErrForgotten, Floor: 3, Results: value}
	run((*wire.Response).Append, wire.ReadResponses, p, p).fuzz(f)
}

func FuzzOps(f *testing.F) {
	codec[[]kv.Op]{
		[]kv.Op{
			{Kind: kv.Put, Key: key, Value: value},
			{
				Kind: kv.Scan, If: kv.IfValue, Key: key, Value: value, Expect: value, Version: 1, Number: math.MinInt64,
				Expiry: kv.Expiry{Mode: kv.At, Millis: -2}, Segment: 3, Cursor: kv.End - 1,
			},
		},
		func(ops []kv.Op) []byte { return wire.AppendOps(nil, ops) },
		func(data []byte) ([]kv.Op, error) { return wire.ReadOps(nil, data) },
	}.fuzz(f)
}

func FuzzResults(f *testing.F) {
	codec[[]kv.Result]{
		[]kv.Result{
			{Found: true, Value: value, Version: 1, Deadline: 2},
			{
				Code: kv.ErrOverflow, Applied: true, Value: value, Number: math.MaxInt64, Cursor: 4,
				Entries: []kv.Entry{{Key: key, Value: value, Version: 5, Deadline: 6}},
			},
		},
		func(results []kv.Result) []byte { return wire.AppendResults(nil, results) },
		func(data []byte) ([]kv.Result, error) { return wire.ReadResults(nil, data) },
	}.fuzz(f)
}

func FuzzRecord(f *testing.F) {
	type record struct {
		wire.Record
		changes []kv.Change
	}
	codec[record]{
		record{
			wire.Record{Marks: wire.MarkCall | wire.MarkClear, ID: callID, Code: kv.ErrCheckFailed, Results: value},
			[]kv.Change{{Key: key, Value: value, Deadline: 9}, {Cause: kv.Evicted, Key: key, Value: []byte{}}},
		},
		func(r record) []byte { return r.Encode(r.changes) },
		func(data []byte) (record, error) {
			r, err := wire.ReadRecord(data)
			return record{wire.Record{Marks: r.Marks, ID: r.ID, Code: r.Code, Results: r.Results}, slices.Collect(r.Changes())}, err
		},
	}.fuzz(f)
}

func FuzzTable(f *testing.F) {
	codec[*wire.Table]{
		&wire.Table{Grid: uuid.UUID{1}, Position: 2, Routes: []wire.Route{{Head: a, Epoch: 3}, {}, {Head: b, Generation: 4}, {Head: a}}},
		(*wire.Table).Frame,
		wire.ReadTable,
	}.fuzz(f)
}

func TestAHeartbeatGrantsOnlyToThoseItNames(t *testing.T) {
	h := wire.Heartbeat{Grants: wire.AppendGrant(wire.AppendGrant(nil, a, time.Second), b, time.Minute)}
	sent, ok := h.Grant(b)
	require.True(t, ok)
	require.Equal(t, time.Minute, sent)
	_, ok = h.Grant(ring.ID{0xc})
	require.False(t, ok)
}

func TestAFilledMessageIsLikeAnyOther(t *testing.T) {
	m := wire.Message{Verb: wire.Chunk, Segment: 1, Epoch: 2}
	filled := m.AppendFilled(nil, func(dst []byte) ([]byte, uint64) { return append(dst, value...), 3 })
	m.Number, m.Body = 3, value
	require.Equal(t, m.Append(nil), filled)
}

func TestAFrameOfAnotherKindIsMalformed(t *testing.T) {
	_, err := wire.ReadTable((&wire.Heartbeat{}).Frame())
	require.ErrorIs(t, err, wire.ErrMalformed)
	require.ErrorIs(t, wire.ReadRequests(nil, func(wire.Request) {}), wire.ErrMalformed)
}
