// Command bench measures Pushgrid beside its peers, with real processes on
// loopback, and prints a Markdown table as each scenario ends.
//
// The systems take turns within each run, so that a ratio holds even if the
// machine's speed drifts. A missed target is only reported. The command fails if
// a scenario cannot run, or if Pushgrid answers wrongly or loses a copy.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9/logging"

	"github.com/pushgrid/pushgrid/bus/kv/dataset"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

type options struct {
	Scenarios []string       `arg:"" optional:"" help:"Scenarios to run (default: all). The part before a hyphen names a family: ${scenarios}."`
	Rows      *regexp.Regexp `placeholder:"REGEXP" help:"Where a scenario has several operations or kinds of data, measure only those whose names match, as in --rows=text."`
	Runs      int            `default:"5" help:"Measurements behind each median."`
	Scale     float64        `default:"1" help:"Multiplies the amounts of data. Targets are meant for 1."`
	Window    time.Duration  `default:"1s" help:"How long to measure a rate."`
	Pace      time.Duration  `default:"1ms" help:"Least time between a client's operations during a rehash. With 0 the clients never rest."`
	NodeFlag  []string       `sep:"none" placeholder:"FLAG" help:"Pass a flag to every node, as in --node-flag=--segments=256. May be repeated."`
	Profile   string         `type:"path" placeholder:"DIR" help:"Write the nodes' CPU profiles of the timed parts, as SCENARIO.PHASE.NODE.TIME.pprof."`
	Peers     []string       `default:"valkey,redis" enum:"valkey,redis" help:"The peers to measure. Ratios are against the better one."`
	Against   string         `placeholder:"COMMIT" help:"Hold Pushgrid against the nodes of an earlier commit, given by its hash, in place of the peers."`
	Alone     bool           `help:"Leave the peers out."`
	Cold      bool           `help:"Free no recently used memory for a rehash. On a virtual machine the figures then depend on what ran before."`
	Timeout   time.Duration  `default:"10m" help:"Give a scenario up after this long."`
}

// Validate is called by kong.
func (o *options) Validate() error {
	if o.Runs < 1 || o.Scale <= 0 || o.Window <= 0 {
		return errors.New("--runs, --scale and --window must be positive")
	}
	for _, name := range o.Scenarios {
		if !slices.ContainsFunc(scenarios(), func(s scenario) bool { return s.answersTo(name) }) {
			return fmt.Errorf("there is no scenario %q; choose from %s", name, scenarioNames())
		}
	}
	return nil
}

func (o *options) wants(row string) bool { return o.Rows == nil || o.Rows.MatchString(row) }

type scenario struct {
	name string
	run  func(context.Context, *bench) error
}

func (s scenario) answersTo(name string) bool { return strings.HasPrefix(s.name+"-", name+"-") }

func scenarios() []scenario {
	return slices.Concat(rehashScenarios(), harmfulScenarios(), []scenario{
		{"link-long", farNode{1000, 10 * time.Millisecond, report.Over(0.8)}.run},
		{"link-longer", farNode{1000, 40 * time.Millisecond, report.Ratio}.run},
		{"link-thin", farNode{20, 10 * time.Millisecond, report.Ratio}.run},
		{"bus", busTraffic},
		{"growth", growth},
		{"balance-six", skewedTags{6, report.Ratio}.run},
		{"balance-four", skewedTags{4, report.Under(1.2)}.run},
		{"recovery-kill", recoveryFromKill},
		{"recovery-freeze", recoveryFromFreeze},
		{"recovery-cut", recoveryFromCut},
		{"recovery-twelve", recoveryAmongTwelve},
		{"overload-floods", overloads},
		{"overload-largest", largestValues},
		{"overload-link", largeValueOverThinLink},
		{"overload-watcher", stoppedWatcher},
		{"nats", natsInterfaces},
		{"watch-near", nearCache},
		{"watch-changes", watchedChanges},
		{"redis-node", redisThroughOneNode},
		{"redis-cluster", redisClusterMode},
		{"redis-scripts", scriptsThroughOneNode},
		{"redis-transactions", transactionsThroughOneNode},
		{"redis-pipelines", pipelinesThroughOneNode},
		{"redis-pubsub", pubSubAcrossNodes},
		{"redis-queue", jobQueue},
		{"release", textAgainstFirstRelease},
		{"release-pipelines", pipelinesAgainstFirstRelease},
		{"lock", lockShare},
		{"memory", residentMemory},
		{"idle", idleCPU},
		{"eviction-zipf", hitRatio("Zipf's law", shape{1_000_000, 1 << 10, noise}, false)},
		{"eviction-scans", hitRatio("Zipf's law with scans", shape{1_000_000, 1 << 10, noise}, true)},
		{"eviction-small", hitRatio("Zipf's law", shape{3_000_000, 200, noise}, false)},
		{"eviction-large", hitRatio("Zipf's law", shape{300_000, 3000, noise}, false)},
		{"disk-store", diskStore},
		{"disk-beyond", beyondMemory},
		{"bulk", bulkTransfers},
	}, collectionScenarios(), longWorkScenarios())
}

func scenarioNames() string {
	var names []string
	for _, s := range scenarios() {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}

func main() {
	var o options
	command := kong.Parse(&o, kong.Name("bench"), kong.Description("Measure Pushgrid beside its peers."), kong.Vars{"scenarios": scenarioNames()})
	logging.Disable() // go-redis would print each failure that it also returns
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout, os.Stderr)
	stop()
	command.FatalIfErrorf(err)
}

// run writes tables to out and progress to log. It goes on after a scenario fails.
func run(ctx context.Context, o options, out, log io.Writer) error {
	today := rig.Release{Node: rig.NodeProgram, CLI: rig.CLIProgram}
	if err := build(today); err != nil {
		return err
	}
	corpus, err := dataset.Text(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s/%s, %d cores, %s, scale %v. Each figure is the median of %d runs (least to most).\n\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), o.Scale, o.Runs)

	var failed []string
	for _, s := range scenarios() {
		if len(o.Scenarios) > 0 && !slices.ContainsFunc(o.Scenarios, s.answersTo) {
			continue
		}
		if o.Against != "" {
			s.run = release{name: o.Against, programs: rig.ReleaseAt(o.Against), scenario: s.run}.run
		}
		began := time.Now()
		switch err := s.measure(ctx, &bench{options: o, scenario: s.name, programs: today, text: corpus}, out); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, rig.ErrNoValkey), errors.Is(err, rig.ErrNoRedis):
			return fmt.Errorf("%w; --peers or --alone runs without it", err)
		case err != nil:
			failed = append(failed, s.name)
			fmt.Fprintf(log, "%s failed: %v\n\n", s.name, err)
		default:
			fmt.Fprintf(log, "%s took %v\n\n", s.name, time.Since(began).Round(time.Second))
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("these scenarios failed: %s", strings.Join(failed, ", "))
	}
	return nil
}

// build comes first, since building a program must not be part of any measurement.
func build(programs rig.Release) error {
	for _, program := range []rig.Program{rig.NATSProgram, programs.Node, programs.CLI} {
		if _, err := program(); err != nil {
			return err
		}
	}
	return nil
}

func (s scenario) measure(ctx context.Context, b *bench, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	err := errors.Join(s.run(ctx, b), b.faults, b.stopAll())
	for _, table := range b.tables {
		if err != nil {
			table.Title += " (failed)"
		}
		if !table.Empty() {
			fmt.Fprintln(out, table)
		}
	}
	return err
}
