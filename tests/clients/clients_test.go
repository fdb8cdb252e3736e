package clients

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlainClientsWorkThroughAJoinAndALeave(t *testing.T) {
	t.Parallel()
	joinAndLeave(t, startGrid(t), map[string]opener{
		"go-redis":         goRedis,
		"scs":              sessions,
		"node-redis":       javaScript("node-redis"),
		"ioredis":          javaScript("ioredis"),
		"valkey-cli":       valkeyCLI,
		"valkey-cli-pipe":  valkeyPipe,
		"valkey-benchmark": valkeyBenchmark,
		"nats":             natsCLI,
	})
}

func TestClusterClientsWorkThroughAJoinAndALeave(t *testing.T) {
	t.Parallel()
	joinAndLeave(t, startGrid(t, "--resp-cluster"), map[string]opener{
		"go-redis":         goRedisCluster,
		"node-redis":       javaScript("node-redis-cluster"),
		"ioredis":          javaScript("ioredis-cluster"),
		"valkey-cli":       valkeyCLICluster,
		"valkey-benchmark": valkeyBenchmarkCluster,
	})
}

// client is a stock client at work.
type client struct {
	// write does the work of one round, and readBack checks that of so many.
	write    func(round int) error
	readBack func(rounds int) error
	// rounds must be done each time that the grid has settled, with a pause after each.
	rounds int
	pause  time.Duration
	// settledOnly keeps it idle while the members change.
	settledOnly bool
}

// opener connects a client, in the subtest that is to run it.
type opener func(t *testing.T, g *grid) client

// phase is a time in which the members do not change.
type phase struct {
	// begun is closed when the grid has settled.
	begun chan struct{}
	// busy counts the clients that have yet to do their rounds since.
	busy sync.WaitGroup
}

// change alters the members of a grid, and waits until it has settled.
type change func(*grid) error

func (g *grid) join() error { return g.joinWith() }

// joinHeavily has the joiner take a copy of every segment, so that no key escapes the move or a later kill.
func (g *grid) joinHeavily() error { return g.joinWith("--weight=100") }

func (g *grid) joinWith(flags ...string) (err error) {
	if g.joiner, err = g.StartNode("joiner", flags...); err != nil {
		return err
	}
	return g.WaitSettled(g.ctx, g.home, g.other, g.leaver, g.joiner)
}

func (g *grid) leave() error {
	if g.killsLeaver {
		g.leaver.Kill()
	} else if err := g.leaver.Stop(g.ctx); err != nil {
		return err
	}
	return g.WaitSettled(g.ctx, g.home, g.other, g.joiner)
}

func (g *grid) killJoiner() error {
	g.joiner.Kill()
	return g.WaitSettled(g.ctx, g.home, g.other)
}

// joinAndLeave keeps each client at work while a node joins and then another is sent SIGTERM, or killed.
func joinAndLeave(t *testing.T, g *grid, clients map[string]opener) {
	t.Helper()
	workThrough(t, g, []change{(*grid).join, (*grid).leave}, clients)
}

// workThrough keeps each client at work in a subtest, before, during and after the changes.
func workThrough(t *testing.T, g *grid, changes []change, clients map[string]opener) {
	t.Helper()
	phases := make([]*phase, len(changes)+1)
	for i := range phases {
		phases[i] = &phase{begun: make(chan struct{})}
		phases[i].busy.Add(len(clients))
	}
	var running sync.WaitGroup
	for _, name := range slices.Sorted(maps.Keys(clients)) {
		running.Go(func() {
			ahead := phases
			t.Run(name, func(t *testing.T) { clients[name](t, g).work(t, g, &ahead) })
			for _, p := range ahead {
				p.busy.Done() // A client that failed or was skipped holds up no other.
			}
		})
	}

	close(phases[0].begun)
	for i, change := range changes {
		if phases[i].busy.Wait(); !assert.NoError(t, change(g)) {
			g.abandon()
			break
		}
		close(phases[i+1].begun)
	}
	running.Wait()
}

// work takes the client through the phases, and removes each from ahead as it is done.
func (c client) work(t *testing.T, g *grid, ahead *[]*phase) {
	t.Helper()
	done := 0
	for len(*ahead) > 0 {
		p := (*ahead)[0]
		for owed := c.rounds; owed > 0; time.Sleep(c.pause) {
			select {
			case <-g.ctx.Done():
				t.Fatal(g.ctx.Err())
			case <-p.begun:
				owed--
			default:
				if c.settledOnly {
					continue
				}
			}
			require.NoError(t, c.write(done), "round %d, with %d phases ahead", done, len(*ahead))
			done++
		}
		p.busy.Done()
		*ahead = (*ahead)[1:]
	}
	require.NoError(t, c.readBack(done))
	t.Logf("%d rounds", done)
}

// store is the part of a client that keeps values under keys.
type store struct {
	put func(key, value string) error
	get func(key string) (string, error)
}

func entry(t *testing.T, round int) (key, value string) {
	return fmt.Sprintf("%s:%d", t.Name(), round), fmt.Sprintf("value-%d", round)
}

// client writes a new key in each round, and reads an older one.
func (s store) client(t *testing.T) client {
	check := func(round int) error {
		key, want := entry(t, round)
		got, err := s.get(key)
		return expect(key, want, got, err)
	}
	return client{
		rounds: 20, pause: 10 * time.Millisecond,
		write: func(round int) error {
			if err := s.put(entry(t, round)); err != nil {
				return err
			}
			return check(round / 2)
		},
		readBack: func(rounds int) (err error) {
			for round := 0; round < rounds && err == nil; round++ {
				err = check(round)
			}
			return err
		},
	}
}

func expect[T comparable](what string, want, got T, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", what, err)
	case got != want:
		return fmt.Errorf("%s: got %#v, want %#v", what, got, want)
	}
	return nil
}
