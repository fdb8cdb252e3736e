package differential

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// CompareNotifications sends random commands through one listener of a grid, and reports if a
// subscriber on another hears other keyspace notifications of some key than from reference.
func CompareNotifications(ctx context.Context, writeVia, listenVia, reference string, opts Options) error {
	writers, listeners := newPair(writeVia, reference), newPair(listenVia, reference)
	defer writers.close()
	defer listeners.close()
	err := writers.begin(ctx, opts.Protocol)
	for _, setup := range []command{{"CONFIG", "SET", "notify-keyspace-events", "KAn"}, {"PSUBSCRIBE", "__keyspace@*"}} {
		_, _, setupErr := both(listeners, func(c *resptest.Client) (resptest.Reply, error) { return c.Ask(ctx, setup[0], setup[1:]...) })
		err = errors.Join(err, setupErr)
	}
	g := newGenerator(opts.Seed)
	compare := func(next func() []command) {
		for sent := 0; sent < opts.Commands && err == nil; {
			pipeline := next()
			if sent, err = sent+len(pipeline), writers.compare(ctx, g, pipeline); err == nil {
				err = listeners.compareEvents(ctx, pipeline)
			}
		}
		err = cmp.Or(err, writers.compare(ctx, g, []command{{"SELECT", "0"}, {"FLUSHALL"}}))
	}
	compare(func() []command { return g.partlyScripted(g.pipeline()) })
	compare(g.bitmapPipeline)
	for _, g.family = range families {
		compare(g.collectionPipeline)
	}
	return err
}

// heard has the events of each channel, in order.
type heard map[string][]string

func (p pair) compareEvents(ctx context.Context, after []command) error {
	got, want := heard{}, heard{}
	err := want.takeAll(ctx, p.reference)
	// The subject's come a little after its replies.
	for deadline := time.Now().Add(20 * time.Second); err == nil && !maps.EqualFunc(got, want, slices.Equal); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("heard %q, want %q, after %.40q", got, want, after)
		}
		err = got.takeAll(ctx, p.subject)
	}
	return err
}

// takeAll adds the events that have arrived.
func (h heard) takeAll(ctx context.Context, c *resptest.Client) error {
	r, err := c.Ask(ctx, "PING")
	for ; err == nil && len(r.Items) == 4; r, err = c.Read() {
		channel := strings.TrimPrefix(string(r.Items[2].Text), "__keyspace@")
		h[channel] = append(h[channel], string(r.Items[3].Text))
	}
	return err
}
