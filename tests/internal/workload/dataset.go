package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/pushgrid/pushgrid/bus/kv/dataset"
	"github.com/pushgrid/pushgrid/client"
)

// A batch ends at whichever of these comes first.
const (
	batchKeys  = 500
	batchBytes = 1 << 20
)

// Dataset is a [dataset.Set] that can be written to a grid and read back.
type Dataset dataset.Set

// Key returns the name of the i-th key.
func (d Dataset) Key(i int) string { return dataset.Set(d).Key(i) }

// Value returns the value of the i-th key, which must not be changed.
func (d Dataset) Value(i int) []byte { return dataset.Set(d).Value(i) }

// Write stores every key.
func (d Dataset) Write(ctx context.Context, grid *client.Client) error {
	return d.Offer(ctx, grid, succeeded)
}

// Offer tries to store every key, and lets judge say which results are errors.
func (d Dataset) Offer(ctx context.Context, grid *client.Client, judge func(i int, r client.Result) error) error {
	return d.each(ctx, grid, func(i int) client.Op { return client.Put(d.Key(i), d.Value(i)) }, judge)
}

// Delete removes every key.
func (d Dataset) Delete(ctx context.Context, grid *client.Client) error {
	return d.each(ctx, grid, func(i int) client.Op { return client.Delete(d.Key(i)) }, succeeded)
}

// Read gets every key, and lets judge say which results are errors. A value that is
// not the key's own is one in any case.
func (d Dataset) Read(ctx context.Context, grid *client.Client, judge func(i int, r client.Result) error) error {
	return d.each(ctx, grid, func(i int) client.Op { return client.Get(d.Key(i)) }, func(i int, r client.Result) error {
		if r.Err == nil && !bytes.Equal(r.Value, d.Value(i)) {
			return errors.New("the value is wrong")
		}
		return judge(i, r)
	})
}

// Verify returns an error unless every key has its value.
func (d Dataset) Verify(ctx context.Context, grid *client.Client) error {
	return d.Read(ctx, grid, succeeded)
}

// VerifyAbsent returns an error unless the grid says of every key that there is none.
func (d Dataset) VerifyAbsent(ctx context.Context, grid *client.Client) error {
	return d.Read(ctx, grid, func(_ int, r client.Result) error {
		switch {
		case r.Err == nil:
			return errors.New("the key exists")
		case errors.Is(r.Err, client.ErrNotFound):
			return nil
		}
		return r.Err
	})
}

func succeeded(_ int, r client.Result) error { return r.Err }

func (d Dataset) each(ctx context.Context, grid *client.Client, op func(i int) client.Op, judge func(i int, r client.Result) error) error {
	size := min(batchKeys, batchBytes/d.ValueSize+1)
	for first := 0; first < d.Keys; first += size {
		ops := make([]client.Op, min(size, d.Keys-first))
		for i := range ops {
			ops[i] = op(first + i)
		}
		for i, result := range grid.Batch(ctx, ops...) {
			if err := judge(first+i, result); err != nil {
				return fmt.Errorf("%s: %w", d.Key(first+i), err)
			}
		}
	}
	return nil
}
