package faults

import (
	"bytes"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv/dataset"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

func TestTextIsKeptCompressedAndUsersSeeItPlain(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "ab", stores: true})
	corpus, err := dataset.Text(g.ctx)
	g.must(err)
	text := workload.Dataset{Prefix: "text", Keys: 300, ValueSize: 16 << 10, Corpus: corpus}
	interfaces := []workload.Client{workload.Go(g.client), workload.NATS(g.nc, g.subjects), workload.Redis("a", g.nodes["a"].RESP)}
	for i := range text.Keys {
		g.must(interfaces[i/3%len(interfaces)].Put(g.ctx, text.Key(i), string(text.Value(i))))
	}
	assert.Less(t, g.status("a").Bytes, int64(text.Keys*text.ValueSize/2))

	g.start("c")
	g.settle()
	g.kill("a", "b", "c")
	g.restart("a", "b", "c")
	g.settle()
	g.checkData(text)

	for _, reader := range []workload.Client{workload.NATS(g.nc, g.subjects), workload.Redis("c", g.nodes["c"].RESP)} {
		for i := range 30 {
			got, err := reader.Get(g.ctx, text.Key(i))
			g.must(err)
			require.True(t, got.Value == string(text.Value(i)), "key %d through %s", i, reader.Via())
		}
	}
	redis := &resptest.Client{Addr: g.nodes["c"].RESP}
	defer redis.Close()
	check := func(want []byte, name string, args ...string) {
		t.Helper()
		reply, err := redis.Ask(g.ctx, name, args...)
		g.must(err)
		assert.True(t, bytes.Equal(want, reply.Text), "%s gave %.100s", name, reply)
	}
	key, value := text.Key(0), text.Value(0)
	check([]byte(strconv.Itoa(len(value))), "STRLEN", key)
	check(value[9000:9010], "GETRANGE", key, "9000", "9009")
	check(value, "SET", key, string(text.Value(1)), "IFEQ", string(value), "GET")
	check([]byte(strconv.Itoa(len(value)+1)), "APPEND", key, "!")
	check(append(text.Value(1), '!'), "GETDEL", key)
}
