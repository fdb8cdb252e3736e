package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
)

type verifyCommand struct{}

func (*verifyCommand) Run(ctx context.Context, s *session) error {
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	grid, err := s.clientOf(ctx, g)
	if err != nil {
		return err
	}
	bar := s.progress("verifying")
	v, err := g.Verify(ctx, grid, func(done, total int) { bar.set(int64(done), int64(total)) })
	if bar.end(); err != nil {
		return err
	}
	if err := show(s, v, func(w io.Writer) { writeVerdict(w, v) }); err != nil {
		return err
	}
	switch {
	case len(v.Different) > 0:
		return coded{exitDifferent, fmt.Errorf("the copies of %s differ", counted(len(v.Different), "segment"))}
	case len(v.Unavailable)+len(v.Unverified) > 0:
		return coded{exitUnavailable, fmt.Errorf("could not compare %d unavailable segments, and %d that kept moving or have a silent owner",
			len(v.Unavailable), len(v.Unverified))}
	}
	return nil
}

func writeVerdict(w io.Writer, v operate.Verdict) {
	fmt.Fprintf(w, "%s with equal copies, %d with different ones, %d with only one.\n", counted(v.Equal, "segment"), len(v.Different), v.Alone)
	if len(v.Different) > 0 {
		fmt.Fprint(w, "\nSEGMENT\tOWNER\tDIGEST\tKEYS\n")
	}
	for _, d := range v.Different {
		for _, name := range slices.Sorted(maps.Keys(d.Copies)) {
			fmt.Fprintf(w, "%d\t%s\t%016x\t%d\n", d.Segment, quoted(name), uint64(d.Copies[name].Digest), d.Copies[name].Entries)
		}
	}
}

type acceptLossCommand struct{ consent }

func (c *acceptLossCommand) Run(ctx context.Context, s *session) error {
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	loss, err := g.Loss(ctx)
	if err != nil {
		return err
	}
	if len(loss.Segments) == 0 {
		return showLine(s, loss, "Every segment has a live owner: there is no loss to accept.")
	}
	if err := c.obtain(ctx, s, "Lose these keys for good?", func(w io.Writer) { writeLoss(w, loss) }); err != nil {
		return err
	}
	shown := len(loss.Segments)
	if loss.Segments, err = g.Accept(ctx, loss); err != nil {
		return err
	}
	return show(s, loss, func(w io.Writer) {
		fmt.Fprintf(w, "%s started again, empty.\n", counted(len(loss.Segments), "segment"))
		if saved := shown - len(loss.Segments); saved > 0 {
			fmt.Fprintf(w, "An owner came back for the other %d.\n", saved)
		}
	})
}

func writeLoss(w io.Writer, loss operate.Loss) {
	fmt.Fprintf(w, "No live owner for %d of %s, with about %.1f%% of the keys. Their owners were:\n",
		len(loss.Segments), counted(loss.Total, "segment"), 100*float64(len(loss.Segments))/float64(loss.Total))
	for _, owner := range loss.Owners {
		hope := "may be alive behind a partition, with the data in memory"
		switch {
		case owner.Returned:
			hope = "is back with its store: pushgrid resume would serve what that has"
		case owner.Durable:
			hope = "had a store: starting it again would bring the data back"
		case owner.Stopped:
			hope = "has stopped, and had no store"
		}
		fmt.Fprintf(w, "  %s (%s) %s\n", quoted(owner.Name), counted(owner.Segments, "segment"), hope)
	}
}

type reseedCommand struct {
	Force bool `help:"Go ahead although the log is healthy, or a node that may know more has not answered."`
}

func (c *reseedCommand) Run(ctx context.Context, s *session) error {
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	done, err := g.Reseed(ctx, c.Force)
	if err != nil {
		return err
	}
	return showLine(s, done, "The log starts again at position %d, in era %d, from what %s knew.", done.Position, done.Era, list(done.Nodes, ", "))
}
