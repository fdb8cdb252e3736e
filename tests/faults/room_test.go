package faults

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

func TestAFullNodeThatWasFrozenGetsItsCopiesBack(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "ab", flags: []string{limited}})
	data, stored := filler(memoryLimit), 0
	g.must(data.Offer(g.ctx, g.client, func(_ int, r client.Result) error {
		if r.Err == nil {
			stored++
		} else if !errors.Is(r.Err, client.ErrFull) {
			return r.Err
		}
		return nil
	}))
	assert.Less(t, stored, data.Keys, "the nodes are full")

	g.signal(syscall.SIGSTOP, "b")
	g.settleWithout("b")
	g.signal(syscall.SIGCONT, "b")
	g.settle()

	assert.Equal(t, stored, g.status("b").Entries)
	g.checkMemory()
	g.checkData()
}

func TestAHashTagMovesOverAThinLinkWhileWritersOutrunIt(t *testing.T) {
	g := newGrid(t, setup{nodes: "a", links: true, flags: []string{"--owners=1"}})
	tag := workload.Dataset{Prefix: "{tag}", Keys: 512, ValueSize: 64 * humanize.KiByte}
	g.write(tag)

	var (
		writers sync.WaitGroup
		moved   atomic.Bool
		longest = make([]time.Duration, 4)
	)
	for w := range longest {
		writers.Go(func() {
			for i := w; !moved.Load() && !t.Failed(); i = (i + len(longest)) % tag.Keys {
				began := time.Now()
				_, err := g.client.Put(g.ctx, tag.Key(i), tag.Value(i))
				assert.NoError(t, err)
				longest[w] = max(longest[w], time.Since(began))
			}
		})
	}
	t.Cleanup(writers.Wait)
	defer moved.Store(true)

	g.start("b")
	g.nodes["b"].Link.Shape(rig.Both, rig.Shape{BytesPerSecond: 100 * rig.Mbit})
	g.joined("b")
	began := time.Now()
	g.stop("a")
	took := time.Since(began)
	moved.Store(true)
	writers.Wait()

	t.Logf("the move took %v, and the longest write %v", took.Round(time.Millisecond), slices.Max(longest).Round(time.Millisecond))
	assert.Less(t, slices.Max(longest), took/3, "writes go on throughout")
	g.nodes["b"].Link.Heal()
	g.checkData(tag)
	g.checkEvictions()
}

func TestASmallNodeGetsWhatItCanHold(t *testing.T) {
	const large, small = 64 * humanize.MiByte, 8 * humanize.MiByte
	for _, eviction := range []string{"lfu", "none"} {
		t.Run(eviction, func(t *testing.T) {
			g := newGrid(t, setup{nodes: "abc", flags: []string{fmt.Sprint("--max-memory=", large), "--eviction=" + eviction}})
			half, more := filler(3*large/2/2), filler(3*large/2/4)
			more.Prefix = "more"
			g.write(half)

			g.startWith("small", fmt.Sprint("--max-memory=", small))
			g.settle()
			assert.Greater(t, g.status("small").Memory.Used, int64(small/2))

			g.write(more)
			g.checkData(half, more)
			t.Logf("small has %s after %d views", size(g.status("small").Memory.Used), g.status("small").View)
		})
	}
}

func TestASmallNodeIsRelievedAsAnEmptyGridIsFilledAtFullSpeed(t *testing.T) {
	g := newGrid(t, setup{nodes: "abc", flags: []string{"--max-memory=64MiB", "--eviction=lfu"}})
	g.startWith("small", "--max-memory=8MiB")
	g.settle()
	data := filler(64 * humanize.MiByte)
	g.write(data)
	g.checkData(data)
	t.Logf("small has %s after %d views", size(g.status("small").Memory.Used), g.status("small").View)
}
