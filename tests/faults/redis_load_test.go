package faults

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/tests/internal/workload"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

// crowd is what each of many Redis clients sends before it reads.
type crowd struct {
	request []byte
	replies int
	// check judges reply i.
	check func(i int, reply resptest.Reply) bool
	// late says that no client reads until all have written, and others have been served meanwhile.
	late bool
}

func (g *grid) serveCrowd(node string, c crowd) {
	g.t.Helper()
	const clients = 50
	var all errgroup.Group
	var written, held sync.WaitGroup
	deadline, _ := g.ctx.Deadline()
	written.Add(clients)
	held.Add(1)
	for range clients {
		all.Go(func() error {
			conn := &resptest.Client{Addr: g.nodes[node].RESP}
			defer conn.Close()
			var err error
			for piece := range slices.Chunk(c.request, 32*humanize.KiByte) {
				if err = conn.Send(g.ctx, piece, deadline); err != nil {
					break
				}
				runtime.Gosched() // The other clients are in this process too, and their waits are logged.
			}
			if written.Done(); c.late {
				held.Wait()
			}
			for i := 0; err == nil && i < c.replies; i++ {
				var reply resptest.Reply
				if reply, err = conn.Read(); err == nil && !c.check(i, reply) {
					err = fmt.Errorf("reply %d is %.200s", i, reply)
				}
				conn.Recycle()
				runtime.Gosched()
			}
			return err
		})
	}
	written.Wait()
	g.work()
	held.Done()
	g.must(all.Wait())
}

func TestCrowdsOfRedisClientsAreSlowedWithinTheMemoryBound(t *testing.T) {
	const limit = 64 * humanize.MiByte
	g := newGrid(t, setup{nodes: "abc", flags: []string{fmt.Sprint("--max-memory=", limit)}})
	data := workload.Dataset{Prefix: "large", Keys: 100, ValueSize: 100 * humanize.KByte}
	longKeys := workload.Dataset{Prefix: string(bytes.Repeat([]byte("k"), 1000)), Keys: 4000, ValueSize: 1}
	g.write(data)
	g.write(longKeys)
	g.startClients()

	var gets, sameKey []byte
	var keys []string
	var values [][]byte
	for i := range data.Keys {
		keys, values = append(keys, data.Key(i)), append(values, data.Value(i))
	}
	for i := range 500 {
		gets = resptest.AppendCommand(gets, "GET", keys[i%data.Keys])
		sameKey = resptest.AppendCommand(sameKey, "GET", keys[0])
	}
	isValue := func(i int, r resptest.Reply) bool { return bytes.Equal(r.Text, values[i%data.Keys]) }
	isFirst := func(_ int, r resptest.Reply) bool { return isValue(0, r) }
	succeeded := func(_ int, r resptest.Reply) bool { return r.Err() == nil }
	lists := func(n int) func(int, resptest.Reply) bool {
		return func(_ int, r resptest.Reply) bool { return len(r.Items) == n }
	}
	echoes := bytes.Repeat(resptest.AppendCommand(nil, "ECHO", values[0]), 160)
	queue := bytes.Repeat(resptest.AppendCommand(nil, "SET", []byte(keys[0]), values[0]), 60)

	for _, load := range []struct {
		name string
		crowd
	}{
		{"pipelined GETs", crowd{request: gets, replies: 500, check: isValue}},
		{"pipelined GETs, not read", crowd{request: gets, replies: 500, check: isValue, late: true}},
		{"pipelined GETs of one key, not read", crowd{request: sameKey, replies: 100, check: isFirst, late: true}},
		{"long pipelines, written before any is read", crowd{request: echoes, replies: 160, check: isFirst, late: true}},
		{"large arguments", crowd{request: resptest.AppendCommand(nil, "DELIFEQ", []byte("absent"), bytes.Join(values[:60], nil)), replies: 1, check: succeeded}},
		{"transactions", crowd{request: fmt.Appendf(nil, "MULTI\r\n%sEXEC\r\n", queue), replies: 62, check: succeeded}},
		{"MGET, not read", crowd{request: resptest.AppendCommand(nil, "MGET", keys...), replies: 1, check: lists(data.Keys), late: true}},
		{"KEYS, not read", crowd{request: resptest.AppendCommand(nil, "KEYS", "kk*"), replies: 1, check: lists(longKeys.Keys), late: true}},
	} {
		g.serveCrowd("a", load.crowd)
		for _, name := range g.running() {
			if usage, err := g.nodes[name].Usage(); err == nil {
				t.Logf("%s: %s has had %s resident", load.name, name, size(usage.PeakRSS))
				assert.LessOrEqual(t, usage.PeakRSS, uint64(limit*12/10+160*humanize.MiByte), "%s at %s", load.name, name)
			}
		}
	}
	g.checkClients()
	g.checkEvictions()
}
