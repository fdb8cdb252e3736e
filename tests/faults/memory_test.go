package faults

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

// These stories move many megabytes, so they take turns with the processor.

const (
	// memoryLimit is such that a node that kept ten times as much would outgrow its allowance.
	memoryLimit = 16 * humanize.MiByte
	// The allowances are those of docs/configuration.md.
	storeAllowance    = memoryLimit * 12 / 10
	residentAllowance = storeAllowance + 160*humanize.MiByte
)

var limited = fmt.Sprint("--max-memory=", memoryLimit)

// checkMemory requires that no running node has outgrown what the manual allows.
func (g *grid) checkMemory() {
	g.t.Helper()
	for _, name := range g.running() {
		assert.LessOrEqual(g.t, g.status(name).Memory.Used, int64(storeAllowance), "bytes in the store of %s", name)
		usage, err := g.nodes[name].Usage()
		if err != nil {
			g.t.Logf("memory is not checked: %v", err)
			return
		}
		g.t.Logf("%s: at most %s resident, with a limit of %s", name, size(usage.PeakRSS), size(memoryLimit))
		assert.LessOrEqual(g.t, usage.PeakRSS, uint64(residentAllowance), "peak resident bytes of %s", name)
	}
}

// filler returns a dataset of so many bytes.
func filler(bytes int) workload.Dataset {
	const valueSize = 2 * humanize.KiByte
	return workload.Dataset{Prefix: "filler", Keys: bytes / valueSize, ValueSize: valueSize}
}

func TestASlowReceiverJoinsAGridThatIs70PercentFull(t *testing.T) {
	// Unchecked, the pushes would overflow the server's buffer for the receiver.
	bus := rig.NATSConfig{Extra: "max_pending: 8MB"}
	g := newGrid(t, setup{bus: bus, nodes: "abc", links: true, flags: []string{limited}})
	data := filler(memoryLimit * 3 / 2 * 70 / 100)
	g.write(data)
	g.startClients()
	t.Logf("a uses %s", size(g.status("a").Memory.Used))

	g.start("d")
	g.nodes["d"].Link.Slow(5*time.Millisecond, 4*humanize.MiByte)
	g.settle()

	g.checkMemory()
	assert.NotContains(t, g.servers.Servers[0].Logs(), "Slow Consumer")
	g.nodes["d"].Link.Heal()
	g.checkClients()
	g.checkData(data)
	g.checkEvictions()
}

func TestTheLargestValuesMoveWithoutStarvingHeartbeats(t *testing.T) {
	g := newGrid(t, setup{nodes: "ab", flags: []string{"--max-memory=1GiB"}})
	largest := workload.Dataset{Prefix: "largest", Keys: 3, ValueSize: kv.MaxValueSize}
	g.startClients()
	g.write(largest)

	g.start("c")
	g.joined("c")
	g.stop("a") // Then c needs every one.
	g.settle()

	g.checkClients("a")
	g.checkData(largest)
	g.checkEvictions()
}

func TestWritesBeyondTheLimitAreRefusedDuringAJoin(t *testing.T) {
	g := newGrid(t, setup{nodes: "ab", flags: []string{limited}})
	data := filler(5 * memoryLimit)

	stored := make([]bool, data.Keys)
	g.must(data.Offer(g.ctx, g.client, func(i int, r client.Result) error {
		if i == data.Keys/10 {
			g.start("c")
			g.joined("c")
		}
		if stored[i] = r.Err == nil; errors.Is(r.Err, client.ErrFull) && errors.Is(r.Err, client.ErrNotApplied) {
			return nil
		}
		return r.Err
	}))
	assert.Contains(t, stored, false, "some writes are refused")
	g.checkMemory()

	g.must(data.Read(g.ctx, g.client, func(i int, r client.Result) error {
		switch {
		case stored[i]:
			return r.Err
		case !errors.Is(r.Err, client.ErrNotFound):
			return errors.Join(errors.New("its write was refused, but it is not absent"), r.Err)
		}
		return nil
	}))
	// The joiner may have filled up before it had its share. Deletes pass even so.
	g.must(data.Delete(g.ctx, g.client))
	g.settle()
	g.checkData()
	g.checkEvictions()
}

func TestAnEvictingGridTakesTenTimesItsLimit(t *testing.T) {
	g := newGrid(t, setup{nodes: "ab", flags: []string{limited, "--eviction=lfu"}})
	data := filler(10 * memoryLimit)

	g.must(data.Offer(g.ctx, g.client, func(i int, r client.Result) error {
		if i == data.Keys/2 {
			g.start("c")
		}
		return r.Err
	}))
	g.settle()

	g.checkMemory()
	kept := 0
	g.must(data.Read(g.ctx, g.client, func(_ int, r client.Result) error {
		if r.Err == nil {
			kept += data.ValueSize
		} else if !errors.Is(r.Err, client.ErrNotFound) {
			return r.Err
		}
		return nil
	}))
	t.Logf("%s of values are kept", size(kept))
	assert.Greater(t, kept, memoryLimit/2)
	g.pushgrid("verify")
	g.checkEvictions()
}

func TestStoresHoldTenTimesTheLimitThroughAJoinAndALeave(t *testing.T) {
	g := newGrid(t, setup{nodes: "ab", stores: true, flags: []string{limited}, patience: 2 * patience})
	data := filler(10 * memoryLimit)
	began := time.Now()
	g.write(data)
	t.Logf("written in %v", time.Since(began).Round(time.Millisecond))

	began = time.Now()
	g.start("c")
	g.settle()
	t.Logf("joined in %v", time.Since(began).Round(time.Millisecond))
	g.checkMemory()
	g.stop("a")
	g.settle()

	g.checkData(data)
	g.checkMemory()
	g.checkEvictions()
}
