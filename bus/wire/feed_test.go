package wire_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// fuzzRun checks a run of items against its fixture, and that whatever can be read can be
// written and read again.
func fuzzRun[T any](f *testing.F, sample []T, write func(*T, []byte) []byte, read func([]byte, func(T)) error) {
	f.Helper()
	encode := func(items []T) (data []byte) {
		for i := range items {
			data = write(&items[i], data)
		}
		return data
	}
	decode := func(data []byte) (items []T, err error) {
		err = read(data, func(item T) { items = append(items, item) })
		return items, err
	}
	requireFixture(f, encode(sample))
	got, err := decode(encode(sample))
	require.NoError(f, err)
	require.Equal(f, sample, got)

	f.Add(encode(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		if items, err := decode(data); err == nil && len(items) > 0 {
			again, err := decode(encode(items))
			require.NoError(t, err)
			require.Equal(t, items, again)
		}
	})
}

func FuzzInterests(f *testing.F) {
	fuzzRun(f, []wire.Interest{
		{Name: 1, Filter: wire.Filter{Databases: wire.AllDatabases, Pattern: []byte("user:*"), Values: true}, Limit: 1 << 20, Stamp: time.Second},
		{Name: 2, Filter: wire.Filter{Databases: 1, Pattern: []byte("k"), Exact: true}, Ended: true},
		{Name: 3, Serial: 9, Received: 700, Limit: 900, Lost: 2, Stamp: time.Hour, Unread: []int{0, 1023}},
	}, (*wire.Interest).Append, wire.ReadInterests)
}

func FuzzParts(f *testing.F) {
	fuzzRun(f, []wire.Part{{Name: 3, Serial: 9, Attempt: 2, Offset: 700, Data: []byte("abc")}, {Name: 4, Data: []byte{}}}, (*wire.Part).Append, wire.ReadParts)
}

func FuzzNotices(f *testing.F) {
	entry := kv.Entry{Key: []byte("k"), Value: []byte("v"), Version: 7, Deadline: 1_800_000_000_000, Traits: kv.Traits{Space: 3}}
	fuzzRun(f, []wire.Notice{
		{Kind: wire.NoticeBegin, Segment: 900, Epoch: 4, Seq: 6},
		{Kind: wire.NoticePresent, Segment: 900, Entry: entry},
		{Kind: wire.NoticeComplete, Segment: 900},
		{Kind: wire.NoticeChange, Segment: 900, Cause: kv.Evicted, Entry: entry},
		{Kind: wire.NoticeClear, Segment: 900},
		{Kind: wire.NoticeReached, Segment: 900, Epoch: 5, Seq: 9, Heir: ring.ID{1}},
		{Kind: wire.NoticeEnd, Segment: 900},
		{Kind: wire.NoticeWatermark, Stamp: time.Second},
	}, (*wire.Notice).Append, func(data []byte, visit func(wire.Notice)) error {
		for len(data) > 0 {
			size, err := wire.NoticeSize(data)
			if err != nil || size > len(data) {
				return wire.ErrMalformed
			}
			n, err := wire.ReadNotice(data[:size])
			if err != nil {
				return err
			}
			visit(n)
			data = data[size:]
		}
		return nil
	})
}

func TestNoFilterCoversAHiddenSpace(t *testing.T) {
	all := wire.Filter{Databases: wire.AllDatabases}
	for space := range 256 {
		require.Equal(t, space < kv.Databases, all.Covers(kv.Space(space)))
	}
}
