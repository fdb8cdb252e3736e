package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

// Changes overlap freely, and some nodes have stores. A fault waits only until no
// copy is missing, since two at once may cost data by design.
func TestSoakOf200ChangesAndKills(t *testing.T) {
	soak(t)
	g := newGrid(t, setup{bus: cluster, nodes: "abcd", links: true, patience: soakPatience})
	bulk := workload.Dataset{Prefix: "bulk", Keys: 10_000, ValueSize: humanize.KiByte}
	g.write(bulk)
	g.startClients()
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	c := churn{grid: g, random: rand.New(rand.NewPCG(seed, 0))}

	began, made := time.Now(), map[string]int{}
	for range 200 {
		made[c.change()]++
		if c.random.IntN(3) == 0 {
			g.work()
		}
	}
	g.settle()
	t.Logf("%v in %v", made, time.Since(began).Round(time.Second))

	g.checkClients(append(c.faulty, anyNode)...)
	g.checkData(bulk)
	g.checkEvictions(c.faulty...)
}

// churn changes a grid at random, and keeps it between three and six nodes.
type churn struct {
	*grid
	random *rand.Rand
	faulty []string
}

// change makes one change, and says of what kind.
func (c *churn) change() string {
	running := c.running()
	name, roll := running[c.random.IntN(len(running))], c.random.IntN(100)
	switch {
	case len(running) <= 3 || len(running) < 6 && roll < 30:
		c.join()
		return "joins"
	case roll < 55:
		c.retire[name]()
		c.stop(name)
		return "leaves"
	}

	c.faulty = append(c.faulty, name)
	c.until("no copy is missing", func() bool {
		state := c.state()
		return len(admin.MembersOf(state)) == len(running) && admin.SegmentsOf(state).MissingCopies == 0
	})
	switch {
	case roll < 80:
		c.kill(name)
		c.retire[name]()
		return "kills"
	case roll < 94:
		c.restart(name)
		c.joined(name)
		return "kills with a restart"
	}
	kinds := slices.Sorted(maps.Keys(isolations))
	isolation := isolations[kinds[c.random.IntN(len(kinds))]]
	rejoins := c.status(name).Counters.Rejoins
	isolation.begin(c.grid, name)
	c.until(name+" is evicted", func() bool { return c.state().Named(name) == nil })
	isolation.end(c.grid, name)
	c.until(name+" has noticed", func() bool { return c.status(name).Counters.Rejoins > rejoins })
	c.joined(name)
	return "isolations"
}

func (c *churn) join() {
	name := fmt.Sprint("n", len(c.nodes))
	c.stores = c.random.IntN(3) == 0
	c.start(name)
	c.joined(name)
	c.addClient(name)
}
