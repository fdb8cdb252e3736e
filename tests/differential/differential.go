// Package differential sends the same seeded, random commands to a Redis-protocol
// listener and to a real Valkey, and compares the replies.
//
// It is not internal so that the listener's own tests can use it too.
package differential

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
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

// begin chooses the protocol and empties both servers.
func (p pair) begin(ctx context.Context, protocol int) error {
	_, _, err := both(p, func(c *resptest.Client) (resptest.Reply, error) {
		if _, err := c.Ask(ctx, "HELLO", strconv.Itoa(protocol)); err != nil {
			return resptest.Reply{}, err
		}
		flushed, err := c.Ask(ctx, "FLUSHALL")
		return flushed, errors.Join(err, flushed.Err())
	})
	return err
}

func (p pair) run(ctx context.Context, opts Options) error {
	if err := p.begin(ctx, opts.Protocol); err != nil {
		return err
	}
	g := newGenerator(opts.Seed)
	for sent := 0; sent < opts.Commands; {
		pipeline := g.partlyScripted(g.pipeline())
		if err := p.compare(ctx, g, pipeline); err != nil {
			return fmt.Errorf("after %d commands: %w", sent, err)
		}
		if g.oneIn(10) {
			if err := p.compareScans(ctx, command{"SCAN"}, 1, "MATCH", g.pick(patterns...), "COUNT", "3"); err != nil {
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
		if g.oneIn(10) && len(cmd) < 100 {
			request = cmd.appendInline(request)
		} else {
			request = resptest.AppendCommand(request, cmd[0], cmd[1:]...)
		}
	}
	got, want, err := both(p, func(c *resptest.Client) ([]resptest.Reply, error) { return c.Exchange(ctx, request, len(pipeline)) })
	if err != nil {
		return fmt.Errorf("pipeline %q: %w", pipeline, err)
	}
	var queued []command
	for i, cmd := range pipeline {
		if string(want[i].Text) == "QUEUED" {
			queued = append(queued, cmd)
		} else if cmd[0] == "MULTI" && want[i].Kind != resptest.Error {
			queued = nil
		}
		same := equivalent(cmd, got[i], want[i])
		if !same && cmd[0] == "EXEC" && len(queued) > 0 && len(got[i].Items) == len(queued) && len(want[i].Items) == len(queued) {
			same = true
			for j := range queued {
				same = same && equivalent(queued[j], got[i].Items[j], want[i].Items[j])
			}
		}
		if !same {
			return fmt.Errorf("%.60q got %.2000s, want %.2000s; the pipeline had begun with %.60q", cmd, got[i], want[i], pipeline[:i])
		}
	}
	return nil
}

// compareScans compares whole scans, since cursors and pages are each server's own. The
// cursor goes between start and options, and width items of a page belong together.
func (p pair) compareScans(ctx context.Context, start command, width int, options ...string) error {
	got, want, err := both(p, func(c *resptest.Client) (found []string, _ error) {
		for cursor := "0"; ; {
			page, err := c.Ask(ctx, start[0], slices.Concat(start[1:], []string{cursor}, options)...)
			if err != nil || len(page.Items) != 2 {
				return []string{page.String()}, err
			}
			found = append(found, sortedGroups(page.Items[1], width)...)
			if cursor = string(page.Items[0].Text); cursor == "0" {
				slices.Sort(found)
				return slices.Compact(found), nil
			}
		}
	})
	if err == nil && !slices.Equal(got, want) {
		return fmt.Errorf("%q with %q got %q, want %q", start, options, got, want)
	}
	return err
}
