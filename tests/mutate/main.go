// Mutate checks that each safety rule of the protocol is guarded by a test. It takes
// the rules out one at a time, through an overlay that leaves the tree as it is, and
// requires the rule's test to fail. Run it from the root of the module.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strconv"

	"github.com/alecthomas/kong"
)

type flags struct {
	Only  *regexp.Regexp `arg:"" optional:"" help:"Take out only the rules that match this regular expression."`
	Seeds uint64         `help:"Measure the simulator instead: say which mutants this many random seeds catch."`
}

func main() {
	var f flags
	cli := kong.Parse(&f)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, f)
	stop()
	cli.FatalIfErrorf(err)
}

func run(ctx context.Context, f flags) error {
	chosen := slices.DeleteFunc(rules(), func(r rule) bool { return f.Only != nil && !f.Only.MatchString(r.says) })
	if len(chosen) == 0 {
		return errors.New("no rule matches")
	}
	try := kill
	if f.Seeds > 0 {
		try = func(ctx context.Context, r rule) (string, error) { return soak(ctx, r, f.Seeds) }
	} else if err := checkGuards(ctx, chosen); err != nil {
		return err
	}
	failures := 0
	for _, r := range chosen {
		verdict, err := try(ctx, r)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			failures++
			fmt.Printf("FAIL  %s: %v\n", r.says, err)
		default:
			fmt.Printf("ok    %s: %s\n", r.says, verdict)
		}
	}
	if failures > 0 {
		return fmt.Errorf("%d of %d rules are not shown to be guarded", failures, len(chosen))
	}
	return nil
}

// checkGuards requires the tests to pass as the code stands, or their failing would prove nothing.
func checkGuards(ctx context.Context, chosen []rule) error {
	var guards []guard
	for _, r := range chosen {
		guards = append(guards, r.guard)
	}
	out, _ := goWith(ctx, nil, "test", testArgs(guards...)...) // The verdicts say more than the exit status.
	for _, g := range guards {
		if !g.ended("PASS", out) {
			return fmt.Errorf("%s does not pass with every rule in place:\n%s", g.test, out)
		}
	}
	return nil
}

// kill runs a rule's test without the rule.
func kill(ctx context.Context, r rule) (string, error) {
	out, err := goWith(ctx, r.edits, "test", testArgs(r.guard)...)
	switch {
	case r.guard.ended("FAIL", out):
		return r.guard.test + " fails without it", nil
	case r.guard.ended("PASS", out):
		return "", fmt.Errorf("%s passes without it", r.guard.test)
	}
	return "", fmt.Errorf("%s did not run to an end: %w\n%s", r.guard.test, err, out)
}

var failedSeed = regexp.MustCompile(`(?m)^seed (\d+): (.*)`)

// soak runs the simulator's random seeds without a rule. A miss is a measurement, not a failure.
func soak(ctx context.Context, r rule, seeds uint64) (string, error) {
	out, err := goWith(ctx, r.edits, "run", "./"+sim+"/soak", "--seeds", strconv.FormatUint(seeds, 10))
	switch found := failedSeed.FindStringSubmatch(out); {
	case found != nil:
		return fmt.Sprintf("caught by seed %s, %s", found[1], found[2]), nil
	case err == nil:
		return "missed", nil
	}
	return "", fmt.Errorf("%w\n%s", err, out)
}
