package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
)

type destroyCommand struct{ consent }

func (c *destroyCommand) Run(ctx context.Context, s *session) error {
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	remains, err := g.Remains(ctx)
	if err != nil {
		return err
	}
	if err := c.obtain(ctx, s, "Destroy the grid?", func(w io.Writer) { writeRemains(w, remains) }); err != nil {
		return err
	}
	if err := g.Destroy(ctx); err != nil {
		return err
	}
	return showLine(s, remains, "The log of grid %s is removed.", quoted(remains.Grid))
}

func writeRemains(w io.Writer, r operate.Remains) {
	fmt.Fprintf(w, "This removes the log of grid %s, the stream %s. Nodes that start afterwards make a new, empty grid.\n", quoted(r.Grid), r.Stream)
	if len(r.Unaccounted) > 0 {
		fmt.Fprintf(w, "These did not say that they stopped, and may be alive behind a partition: %s.\n", list(r.Unaccounted, ", "))
	}
	if len(r.Stores) > 0 {
		fmt.Fprintf(w, "These have stores, which keep the data until you delete their directories: %s.\n", list(r.Stores, ", "))
	}
}
