package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
)

type countCommand struct {
	database
	Pattern raw `arg:"" optional:"" help:"A glob such as 'user:*'. Without one, all keys are counted."`
}

func (c *countCommand) Run(ctx context.Context, s *session) error {
	grid, err := c.keyspace(ctx, s)
	if err != nil {
		return err
	}
	var result struct {
		Keys int64 `json:"keys"`
	}
	if c.Pattern == "" {
		result.Keys, err = grid.Count(ctx)
	} else {
		result.Keys, _, err = countMatches(ctx, grid, c.Pattern)
	}
	if err != nil {
		return err
	}
	return showLine(s, result, "%d", result.Keys)
}

// countMatches also returns a few of the keys.
func countMatches(ctx context.Context, grid client.Keyspace, pattern raw) (count int64, examples []string, err error) {
	const few = 5
	for e, err := range grid.Keys(ctx, string(pattern)) {
		if err != nil {
			return 0, nil, fmt.Errorf("the scan is incomplete: %w", err)
		}
		if count++; count <= few {
			examples = append(examples, e.Key)
		}
	}
	return count, examples, nil
}

// deletion counts the keys that some batches of deletes have removed.
type deletion struct {
	Deleted int `json:"deleted"`
	tally   kv.Tally
}

func (d *deletion) run(ctx context.Context, grid client.Keyspace, ops []client.Op) error {
	for _, r := range grid.Batch(ctx, ops...) {
		if d.tally.Add(r.Err); r.Err == nil && r.Found {
			d.Deleted++
		}
	}
	return d.tally.Err()
}

// deleteMatches scans twice: to show what is at stake, and to remove it.
func (c *delCommand) deleteMatches(ctx context.Context, s *session, d *deletion) error {
	switch {
	case len(c.Keys) > 0 || c.IfVersion != nil || c.Base64:
		return badInput("--match goes without keys, --if-version and --base64")
	case *c.Match == "":
		return badInput("--match is empty; '*' matches every key")
	}
	grid, err := c.keyspace(ctx, s)
	if err != nil {
		return err
	}
	count, examples, err := countMatches(ctx, grid, *c.Match)
	if err != nil || count == 0 {
		return err
	}
	err = c.obtain(ctx, s, "Delete them?", func(w io.Writer) {
		fmt.Fprintf(w, "%s matches %s in database %d of grid %s, such as %s.\n",
			quoted(string(*c.Match)), counted(count, "key"), c.DB, s.Bus.Grid, list(examples, ", "))
	})
	if err != nil {
		return err
	}
	if err = d.runOnMatches(ctx, grid, *c.Match); err != nil {
		return fmt.Errorf("stopped after deleting %s: %w", counted(d.Deleted, "key"), err)
	}
	return nil
}

func (d *deletion) runOnMatches(ctx context.Context, grid client.Keyspace, pattern raw) error {
	var ops []client.Op
	for e, err := range grid.Keys(ctx, string(pattern)) {
		if err != nil {
			return err
		}
		if ops = append(ops, client.Delete(e.Key)); len(ops) == kv.DefaultScanCount {
			if err := d.run(ctx, grid, ops); err != nil {
				return err
			}
			ops = ops[:0]
		}
	}
	return d.run(ctx, grid, ops)
}
