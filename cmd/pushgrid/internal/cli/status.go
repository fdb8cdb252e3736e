package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
)

type statusCommand struct {
	Check bool `help:"Exit with 4 if the verdict is a warning, and with 5 if it is critical."`
}

func (c *statusCommand) Run(ctx context.Context, s *session) error {
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	survey, err := g.Survey(ctx)
	if err != nil {
		return err
	}
	if err := show(s, survey, func(w io.Writer) { writeSurvey(w, survey) }); err != nil || !c.Check {
		return err
	}
	return check(survey.Health)
}

func check(v health.Verdict) error {
	switch err := fmt.Errorf("%s: %s", v.Level, v.Title); v.Level {
	case health.Warning:
		return coded{exitCondition, err}
	case health.Critical:
		return coded{exitUnavailable, err}
	}
	return nil
}

func writeSurvey(w io.Writer, s operate.Survey) {
	fmt.Fprintln(w, headline(s))
	writeProblems(w, s.Health)
	fmt.Fprintf(w, "\n%s\tKEYS\tDATA\tCAPACITY\tCALLS/S\tMEMORY\n", memberColumns)
	for _, m := range s.Members {
		if n := s.Node(m); n == nil {
			fmt.Fprintf(w, "%s\t?\t?\t?\t?\t?\n", memberRow(m, "silent", s.Members))
		} else {
			fmt.Fprintf(w, "%s\t%d\t%s\t%s\t%.0f\t%s of %s\n", memberRow(m, "", s.Members), n.Entries, size(n.Bytes),
				capacity(n.Placement.Capacity), n.Placement.CallsPerSecond, size(n.Memory.Used), size(n.Memory.Limit))
		}
	}
	writeBalance(w, s.Balance, s.Name)
	if s.Reason.Rebalances() {
		fmt.Fprintf(w, "In view %d, %s.\n", s.View, oneLine(s.Reason.String()))
	}
	heading := "\nFROM\tTO\tSEGMENTS\tSENT\tLEFT\n"
	for _, n := range s.Nodes {
		for _, p := range n.Pushes {
			if p.SegmentsLeft == 0 {
				continue
			}
			fmt.Fprintf(w, "%s%s\t%s\t%d of %d\t%s\t%s", heading, quoted(n.Name), quoted(p.To),
				p.SegmentsDone, p.SegmentsDone+p.SegmentsLeft, size(p.BytesSent), size(p.BytesLeft))
			if heading = ""; p.Blocked != "" {
				fmt.Fprintf(w, " (blocked: %s)", quoted(p.Blocked))
			}
			fmt.Fprintln(w)
		}
	}
}

func writeProblems(w io.Writer, v health.Verdict) {
	for _, p := range v.Problems {
		if p.Level == health.Busy {
			continue
		}
		fmt.Fprintf(w, "\n%s: %s. %s\n", strings.ToUpper(quoted(string(p.Level))), quoted(p.Title), oneLine(p.Text))
		if p.Remedy != "" {
			fmt.Fprintf(w, "  %s\n", oneLine(p.Remedy))
		}
	}
}

func oneLine(text string) string { return inert(strings.Join(strings.Fields(text), " ")) }

func headline(s operate.Survey) string {
	state := condition(s.Settled, s.Segments)
	if s.Health.Level.Rank() >= health.Warning.Rank() {
		state = strings.ToUpper(quoted(s.Health.Title))
	}
	return fmt.Sprintf("Grid %s, view %d: %s\n%s", quoted(s.Grid), s.View, state, shape(len(s.Members), s.Segments.Total, s.Owners))
}

func shape(members, segments, owners int) string {
	return fmt.Sprintf("%s, %s, %s each", counted(members, "member"), counted(segments, "segment"), counted(owners, "owner"))
}

func condition(settled bool, segments admin.Segments) string {
	parts := []string{"not settled"}
	if settled {
		parts[0] = "settled"
	}
	for _, part := range []struct {
		n          int
		noun, what string
	}{
		{segments.Unavailable, "segment", "UNAVAILABLE"},
		{segments.Moving, "segment", "moving"},
		{segments.MissingCopies, "copy", "missing"},
	} {
		if part.n > 0 {
			parts = append(parts, counted(part.n, part.noun)+" "+part.what)
		}
	}
	return strings.Join(parts, ", ")
}

const memberColumns = "NAME\tSTATE\tSITE/RACK/MACHINE\tWEIGHT\tCOPIES\tSHARE\tHEADS"

// memberRow fills memberColumns. The state is the member's own unless one is given.
func memberRow(m admin.Member, state string, all []admin.Member) string {
	switch {
	case state != "":
	case m.Leaving:
		state = "leaving"
	case m.Impaired != "":
		state = "impaired"
	case m.Held:
		state = "held"
	default:
		state = "up"
	}
	copies, total := fmt.Sprint(m.Copies), 0
	if m.Target != m.Copies {
		copies += fmt.Sprint(" -> ", m.Target)
	}
	for _, other := range all {
		total += other.Copies
	}
	place := strings.Join([]string{cmp.Or(m.Site, "-"), cmp.Or(m.Rack, "-"), cmp.Or(m.Machine, "-")}, "/")
	return fmt.Sprintf("%s\t%s\t%s\t%g\t%s\t%.1f%%\t%d",
		quoted(m.Name), state, quoted(place), m.Weight, copies, 100*float64(m.Copies)/float64(max(total, 1)), m.Heads)
}

type waitCommand struct {
	Members int `placeholder:"N" help:"Also wait for at least so many members, as after starting nodes that may not have joined yet."`
}

func (c *waitCommand) Run(ctx context.Context, s *session) error {
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	bar := s.progress("settling")
	survey, err := g.WaitSettled(ctx, c.Members, func(s operate.Survey) { bar.countDown(s.Segments.Moving) })
	bar.end()
	if err != nil {
		return fmt.Errorf("%w (last seen: %s, %d of them silent; %s)", err,
			counted(len(survey.Members), "member"), len(survey.Silent), condition(survey.Settled, survey.Segments))
	}
	return showLine(s, survey, "%s", headline(survey))
}
