package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/pushgrid/pushgrid/client"
)

const (
	batchBytes = 4 << 20
	// maxListed is how many faults are shown one by one.
	maxListed = 10
)

// run yields each record with the result of the operation made of it.
func run(ctx context.Context, c *client.Client, records []record, op func(record) client.Op) iter.Seq2[record, client.Result] {
	return func(yield func(record, client.Result) bool) {
		for rest := records; len(rest) > 0 && ctx.Err() == nil; {
			var ops []client.Op
			for filled := 0; len(ops) < len(rest) && filled < batchBytes; {
				r := rest[len(ops)]
				ops, filled = append(ops, op(r)), filled+len(r.key)+len(r.value)
			}
			for i, result := range c.Batch(ctx, ops...) {
				if !yield(rest[i], result) {
					return
				}
			}
			rest = rest[len(ops):]
		}
	}
}

func load(ctx context.Context, c *client.Client, records []record) error {
	for r, result := range run(ctx, c, records, func(r record) client.Op { return client.Put(r.key, r.value) }) {
		if result.Err != nil {
			return fmt.Errorf("load %q: %w", r.key, result.Err)
		}
	}
	return ctx.Err()
}

// check compares the result of a Get with the record.
func (r record) check(got client.Result) error {
	switch absent := errors.Is(got.Err, client.ErrNotFound); {
	case absent && r.value == nil:
		return nil
	case got.Err != nil:
		return fmt.Errorf("read %q: %w", r.key, got.Err)
	case r.value == nil:
		return fmt.Errorf("%q was deleted, but is back", r.key)
	case !bytes.Equal(got.Value, r.value):
		return fmt.Errorf("%q has a wrong value", r.key)
	}
	return nil
}

// judge reads everything back and gives the verdict.
func (s *show) judge(ctx context.Context, data dataset) error {
	s.out.heading("Read everything back")
	written, operations, faults := s.writers.account()
	records, keys := slices.Concat(data.records, written), 0
	for r, result := range run(ctx, s.client, records, func(r record) client.Op { return client.Get(r.key) }) {
		if r.value != nil {
			keys++
		}
		if err := r.check(result); err != nil {
			faults = append(faults, err)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.out.line("%d loaded keys and %d of the clients' compared byte for byte", len(data.records), len(written))

	copies, owners := 0, 0
	for _, n := range s.grid.Nodes() {
		status := n.Status()
		copies, owners = copies+status.Entries, status.Owners
		s.out.line("%s holds %d copies", status.Name, status.Entries)
	}
	if copies != owners*keys {
		faults = append(faults, fmt.Errorf("the nodes hold %d copies, not %d of each of %d keys", copies, owners, keys))
	}

	if len(faults) > 0 {
		s.out.heading("FAILED")
		for _, fault := range faults[:min(len(faults), maxListed)] {
			s.out.line("%v", fault)
		}
		return fmt.Errorf("wrong keys or client errors: %d", len(faults))
	}
	s.out.heading("PASSED: all %d keys are right and have %d copies each; %d operations met no error; longest write pause %v",
		keys, owners, operations, s.writers.longest)
	if data.skipped > 0 {
		s.out.line("files skipped, as listed above: %d", data.skipped)
	}
	return nil
}
