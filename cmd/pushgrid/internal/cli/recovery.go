package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
)

type resumeCommand struct{ consent }

func (c *resumeCommand) Run(ctx context.Context, s *session) error {
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	nodes, err := g.Resumable(ctx)
	if err != nil {
		return err
	}
	result := struct {
		Resumed []operate.Resumable `json:"resumed"`
	}{nodes}
	if len(nodes) == 0 {
		return showLine(s, result, "No owner has returned for a segment that is unavailable: there is nothing to resume.")
	}
	if err := c.obtain(ctx, s, "Resume from these copies?", func(w io.Writer) { writeResumable(w, nodes) }); err != nil {
		return err
	}
	segments := 0
	for _, n := range nodes {
		if err := g.Resume(ctx, n); err != nil {
			return err
		}
		segments += len(n.Segments)
	}
	return showLine(s, result, "Resumed %s.", counted(segments, "segment"))
}

func writeResumable(w io.Writer, nodes []operate.Resumable) {
	for _, n := range nodes {
		fmt.Fprintf(w, "%s has the best copies that are back of %s.\n", quoted(n.Node), counted(len(n.Segments), "unavailable segment"))
		if n.Behind > 0 {
			fmt.Fprintf(w, "  Its store has been rolled back: %d of them may lack acknowledged writes.\n", n.Behind)
		}
		if len(n.Absent) > 0 {
			fmt.Fprintf(w, "  Better copies may come back with %s. They would be set aside, not overwritten.\n", list(n.Absent, ", "))
		}
	}
}

type resolveCommand struct {
	member
	Keep string `required:"" enum:"aside,current" placeholder:"aside|current" help:"Which to keep: the copies that the node has set aside, or what the grid serves now. The other is lost."`
	consent
}

func (c *resolveCommand) Run(ctx context.Context, s *session) error {
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	aside, err := g.Aside(ctx, c.Node)
	if err != nil {
		return err
	}
	result := struct {
		member
		Kept  string      `json:"kept"`
		Aside admin.Aside `json:"aside"`
	}{c.member, c.Keep, aside}
	if len(aside.Segments) == 0 {
		return showLine(s, result, "%s has set nothing aside.", quoted(c.Node))
	}
	resolve, done, loss := g.DiscardAside, "discarded", "The writes that only these copies have will be lost."
	if c.Keep == "aside" {
		resolve, done, loss = g.RestoreAside, "restored", "All that was written to these segments since they resumed will be lost."
	}
	segments := counted(len(aside.Segments), "segment")
	err = c.obtain(ctx, s, "Go ahead?", func(w io.Writer) {
		fmt.Fprintf(w, "%s has set aside %s, with %s (%s).\n%s\n", quoted(c.Node), segments, counted(aside.Entries, "key"), size(aside.Bytes), loss)
	})
	if err == nil {
		err = resolve(ctx, c.Node)
	}
	if err != nil {
		return err
	}
	return showLine(s, result, "%s has %s its copies of %s.", quoted(c.Node), done, segments)
}
