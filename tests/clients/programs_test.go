package clients

import (
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	pushgrid "github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/internal/rig"

	"github.com/pushgrid/pushgrid/tests/outside"
)

// launchPause spares the processor when each round starts a program.
const launchPause = 200 * time.Millisecond

func uri(node *rig.Node) string { return "redis://" + node.RESP }

func valkeyCLI(t *testing.T, g *grid) client {
	return startShell(t, g, "valkey-cli", "-u", uri(g.home)).store().client(t)
}

func valkeyCLICluster(t *testing.T, g *grid) client {
	return startShell(t, g, "valkey-cli", "-c", "-u", uri(g.leaver)).store().client(t)
}

// valkeyPipe is one mass insertion that lasts for the whole test.
func valkeyPipe(t *testing.T, g *grid) client {
	pipe := startShell(t, g, "valkey-cli", "--pipe", "-u", uri(g.home))
	c := valkeyCLI(t, g)
	readBack := c.readBack
	c.write = func(round int) error {
		key, value := entry(t, round)
		return pipe.send("SET", key, value)
	}
	c.readBack = func(rounds int) error {
		if err := pipe.in.Close(); err != nil {
			return err
		}
		report, err := io.ReadAll(pipe.out)
		_, summary, _ := strings.Cut(string(report), "errors: ")
		if err := expect("errors", fmt.Sprintf("0, replies: %d\n", rounds), summary, err); err != nil {
			return err
		}
		return readBack(rounds)
	}
	return c
}

// run returns what a program prints. A complaint is an error, whatever the exit code.
func (g *grid) run(path string, args ...string) (string, error) {
	cmd := exec.CommandContext(g.ctx, path, args...)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), expect(fmt.Sprintf("%s said %q", cmd, complaints.String()), 0, complaints.Len(), err)
}

func natsCLI(t *testing.T, g *grid) client {
	path := outside.Program(t, "nats")
	request := func(verb string, args ...string) (string, error) {
		common := []string{"--no-context", "--server", g.bus.URL(), "request", "--raw", "pushgrid.default." + verb}
		return g.run(path, append(common, args...)...)
	}
	c := store{
		put: func(key, value string) error {
			reply, err := request("write.put", "-H", "Key:"+key, value)
			return expect(key, "OK", reply, err)
		},
		get: func(key string) (string, error) { return request("read.get", key) },
	}.client(t)
	c.rounds, c.pause = 1, launchPause
	return c
}

func valkeyBenchmark(t *testing.T, g *grid) client { return benchmark(t, g, "-u", uri(g.home)) }

// valkeyBenchmarkCluster runs only on a settled grid: the program reads the list of nodes
// once, and exits if a slot then goes to another node or a connection closes.
func valkeyBenchmarkCluster(t *testing.T, g *grid) client {
	c := benchmark(t, g, "--cluster", "-u", uri(g.home))
	c.settledOnly = true
	return c
}

// benchmark runs the string tests in each round. Their INCRs must add up.
func benchmark(t *testing.T, g *grid, args ...string) client {
	const requests = 50
	path := outside.Program(t, "valkey-benchmark")
	args = append(args, "-q", "-t", "ping,set,get,incr,mset", "-c", "4", "-r", "100", "-n", strconv.Itoa(requests))
	return client{
		rounds: 1, pause: launchPause,
		write: func(int) error {
			_, err := g.run(path, args...)
			return err
		},
		readBack: func(rounds int) error {
			sum, err := g.sum("counter*")
			return expect("sum of the counters", rounds*requests, sum, err)
		},
	}
}

// sum adds up the values of the keys that match, which the Go client finds in either mode.
func (g *grid) sum(pattern string) (sum int, err error) {
	nc, err := nats.Connect(g.bus.URL())
	if err != nil {
		return 0, err
	}
	defer nc.Close()
	c, err := pushgrid.New(g.ctx, nc)
	if err != nil {
		return 0, err
	}
	defer c.Close()
	for entry, err := range c.Scan(g.ctx, pattern) {
		if err != nil {
			return 0, err
		}
		n, err := strconv.Atoi(string(entry.Value))
		if err != nil {
			return 0, err
		}
		sum += n
	}
	return sum, nil
}
