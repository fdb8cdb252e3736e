package faults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

func TestAllNodesAreKilledAndReturnInAnyOrder(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", stores: true})
	g.startClients()

	for _, order := range [][]string{{"c", "a", "b"}, {"b", "c", "a"}} {
		g.kill(order...)
		for _, name := range order {
			g.restart(name)
			g.joined(name)
		}
		g.settle()
		g.work()
	}
	g.kill(g.running()...)
	g.restart("a", "b", "c")
	g.settle()

	g.checkClients(g.everyone()...)
}

func TestAllNodesAreKilledMidRehash(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", stores: true, flags: []string{slowPushes}})
	g.startClients()

	g.beginJoin("d")
	g.kill(g.running()...)
	g.restart("d", "c", "b", "a")
	g.settle()

	g.checkClients(g.everyone()...)
}

func TestAllNodesStopAndReturn(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", stores: true})
	g.startClients()

	g.stop("a", "b", "c")
	g.restart("a", "b", "c")
	g.settle()

	g.checkClients(g.everyone()...)
}

func TestNodesWithStoresRestartWithoutWaitingForEachOther(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", stores: true})
	g.startClients()

	for _, name := range []string{"a", "b", "c", "a", "b", "c"} {
		g.restart(name)
		g.joined(name)
	}
	g.settle()

	g.checkClients(g.everyone()...)
}

func TestALogLostWithAllNodesIsReseededFromTheStores(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", stores: true})
	g.startClients()

	g.kill(g.running()...)
	g.whileBusIsDown(g.servers.Servers[0].DeleteStore)
	g.restart("a", "b", "c")
	for _, name := range g.running() {
		g.until(name+" misses the log", func() bool { return g.status(name).Log.Fault != "" })
	}
	g.pushgrid("reseed")
	g.settle()

	g.checkClients(g.everyone()...)
}

func TestAReturningNodeIsSentOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	for _, held := range []bool{true, false} {
		t.Run(fmt.Sprint("held=", held), func(t *testing.T) {
			t.Parallel()
			g := newGrid(t, setup{nodes: "abcd", stores: true})
			stable := workload.Dataset{Prefix: "stable", Keys: 29_700, ValueSize: 256}
			changing := workload.Dataset{Prefix: "changing", Keys: 300, ValueSize: 256}
			g.write(stable, changing)
			others := func() (received int64) {
				for _, name := range []string{"b", "c", "d"} {
					received += g.status(name).Counters.ReceivedBytes
				}
				return received
			}
			before := others()

			if held {
				g.pushgrid("restart-hold", "a")
				g.stop("a")
			} else {
				g.kill("a")
				g.settle()
			}
			changing.Edition++
			g.write(changing)
			g.restart("a")
			g.settle()

			status := g.status("a")
			t.Logf("a received %s for a share of %s; the others received %s", size(status.Counters.ReceivedBytes), size(status.Bytes), size(others()-before))
			assert.Less(t, status.Counters.ReceivedBytes, status.Bytes/5)
			if held {
				assert.Equal(t, before, others(), "bytes received by the others")
			}
			g.checkData(stable, changing)
		})
	}
}

func TestAHoldEndsIfTheNodeDoesNotReturn(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", stores: true})
	g.startClients()

	g.pushgrid("restart-hold", "a", "--for=5s")
	g.stop("a")
	g.until("the copies are made again", func() bool {
		status := g.status("b")
		return len(status.Members) == 2 && status.Segments.MissingCopies == 0
	})

	g.checkClients("a")
}

func TestANodeWithASmallDiskStaysInAndLosesNothing(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t, 24*humanize.MiByte)
	g := newGrid(t, setup{nodes: "ab", stores: true})
	g.startWith("c", "--store-dir="+filepath.Join(disk, "store"))
	g.settle()
	g.write(sample)

	data := filler(48 * humanize.MiByte)
	stored := make([]bool, data.Keys)
	g.must(data.Offer(g.ctx, g.client, func(i int, r client.Result) error {
		if stored[i] = r.Err == nil; errors.Is(r.Err, client.ErrDiskFull) && errors.Is(r.Err, client.ErrNotApplied) {
			return nil
		}
		return r.Err
	}))

	g.must(data.Read(g.ctx, g.client, func(i int, r client.Result) error {
		if stored[i] {
			return r.Err
		}
		assert.ErrorIs(t, r.Err, client.ErrNotFound, "a write that was refused")
		return nil
	}))
	g.must(sample.Verify(g.ctx, g.client))
	g.checkEvictions()
}

// smallDisk mounts a file system of its own, or skips the test if it may not.
func smallDisk(t *testing.T, bytes int) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if os.Geteuid() != 0 {
		t.Skip("only root can mount a small disk")
	}
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", fmt.Sprint("size=", bytes), "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small disk: %v: %s", err, out)
	}
	t.Cleanup(func() { assert.NoError(t, exec.Command("umount", dir).Run()) })
	return dir
}
