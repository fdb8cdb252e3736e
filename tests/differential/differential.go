// Package differential sends the same seeded, random commands to a Redis-protocol
// listener and to a real Valkey, and compares the replies.
//
// It is not internal so that the listener's own tests can use it too.
package differential

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/outside"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

// StartValkey starts the reference for the length of a test, and returns its address.
// If there is no Valkey 9.1 or later on PATH it skips the test, or fails it in CI.
func StartValkey(t testing.TB) string {
	t.Helper()
	valkey, err := rig.StartValkey(t.Context())
	if errors.Is(err, rig.ErrNoValkey) {
		outside.Missing(t, err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, valkey.Close()) })

	c := resptest.Client{Addr: valkey.Addr}
	defer c.Close()
	hello, err := c.Ask(t.Context(), "HELLO")
	require.NoError(t, err)
	var major, minor int
	version := string(hello.Items[3].Text)
	_, err = fmt.Sscanf(version, "%d.%d", &major, &minor)
	require.NoError(t, err)
	if major < 9 || major == 9 && minor < 1 {
		outside.Missing(t, errors.New("the reference must be Valkey 9.1 or later, but PATH has "+version))
	}
	return valkey.Addr
}

// Options says what Compare sends.
type Options struct {
	Seed uint64
	// Protocol is the version to speak, 2 or 3.
	Protocol int
	// Commands is about how many random commands to send.
	Commands int
}

// Compare empties both servers and reports the first reply of subject's that
// differs from reference's. The subject must have no password, no other
// clients, and not be in cluster mode.
func Compare(ctx context.Context, subject, reference string, opts Options) error {
	p := newPair(subject, reference)
	defer p.close()
	if err := p.run(ctx, opts); err != nil {
		return fmt.Errorf("seed %d, RESP%d: %w", opts.Seed, opts.Protocol, err)
	}
	return nil
}

// pair is a connection to each of the two servers.
type pair struct{ subject, reference *resptest.Client }

func newPair(subject, reference string) pair {
	return pair{&resptest.Client{Addr: subject}, &resptest.Client{Addr: reference}}
}

func (p pair) close() {
	p.subject.Close()
	p.reference.Close()
}

// both asks each server in the same way.
func both[T any](p pair, ask func(*resptest.Client) (T, error)) (got, want T, err error) {
	if want, err = ask(p.reference); err != nil {
		return got, want, fmt.Errorf("reference: %w", err)
	}
	got, err = ask(p.subject)
	return got, want, err
}

func (p pair) run(ctx context.Context, opts Options) error {
	if _, _, err := both(p, func(c *resptest.Client) (resptest.Reply, error) {
		return c.Ask(ctx, "HELLO", strconv.Itoa(opts.Protocol))
	}); err != nil {
		return err
	}
	g := newGenerator(opts.Seed)
	if err := p.compare(ctx, g, []command{{"FLUSHALL"}}); err != nil {
		return err
	}
	for sent := 0; sent < opts.Commands; {
		pipeline := g.partlyScripted(g.pipeline())
		if err := p.compare(ctx, g, pipeline); err != nil {
			return fmt.Errorf("after %d commands: %w", sent, err)
		}
		if g.oneIn(10) {
			if err := p.compareScans(ctx, g.pick(patterns...)); err != nil {
				return err
			}
		}
		sent += len(pipeline)
	}
	return nil
}

func (p pair) compare(ctx context.Context, g *generator, pipeline []command) error {
	var request []byte
	for _, cmd := range pipeline {
		if g.oneIn(10) {
			request = cmd.appendInline(request)
		} else {
			request = resptest.AppendCommand(request, cmd[0], cmd[1:]...)
		}
	}
	got, want, err := both(p, func(c *resptest.Client) ([]resptest.Reply, error) { return c.Exchange(ctx, request, len(pipeline)) })
	if err != nil {
		return fmt.Errorf("pipeline %q: %w", pipeline, err)
	}
	for i, cmd := range pipeline {
		if !equivalent(cmd, got[i], want[i]) {
			return fmt.Errorf("%q got %s, want %s; the pipeline had begun with %q", cmd, got[i], want[i], pipeline[:i])
		}
	}
	return nil
}

// equivalent allows for what two servers cannot agree on: their clocks, and the order of keys.
func equivalent(cmd command, got, want resptest.Reply) bool {
	const clockSlack = 60_000 // milliseconds; the generator's deadlines lie much further apart
	switch strings.ToLower(cmd[0]) {
	case "keys":
		return got.Kind == want.Kind && bytes.Equal(got.Text, want.Text) && slices.Equal(sortedTexts(got), sortedTexts(want))
	case "ttl", "expiretime":
		return near(got, want, clockSlack/1000)
	case "pttl", "pexpiretime":
		return near(got, want, clockSlack)
	}
	return got.String() == want.String()
}

func sortedTexts(r resptest.Reply) (texts []string) {
	for _, item := range r.Items {
		texts = append(texts, string(item.Text))
	}
	slices.Sort(texts)
	return texts
}

func near(got, want resptest.Reply, slack int64) bool {
	a, errA := strconv.ParseInt(string(got.Text), 10, 64)
	b, errB := strconv.ParseInt(string(want.Text), 10, 64)
	if errA != nil || errB != nil || got.Kind != want.Kind || a < 0 || b < 0 {
		return got.String() == want.String()
	}
	return max(a-b, b-a) <= slack
}

// compareScans compares whole scans, since cursors and pages are each server's own.
func (p pair) compareScans(ctx context.Context, pattern string) error {
	got, want, err := both(p, func(c *resptest.Client) (keys []string, _ error) {
		for cursor := "0"; ; {
			page, err := c.Ask(ctx, "SCAN", cursor, "MATCH", pattern, "COUNT", "3")
			if err != nil {
				return nil, err
			}
			if len(page.Items) != 2 {
				return nil, fmt.Errorf("SCAN answered %s", page)
			}
			keys = append(keys, sortedTexts(page.Items[1])...)
			if cursor = string(page.Items[0].Text); cursor == "0" {
				slices.Sort(keys)
				return slices.Compact(keys), nil
			}
		}
	})
	if err == nil && !slices.Equal(got, want) {
		return fmt.Errorf("a scan for %q got %q, want %q", pattern, got, want)
	}
	return err
}
