package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
	"github.com/pushgrid/pushgrid/events"
)

type planCommand struct {
	Add    []string           `sep:"none" placeholder:"NAME[,site=S,rack=R,machine=M,weight=W,capacity=SIZE]" help:"A node to add. May be repeated."`
	Remove []string           `placeholder:"NAME" help:"A member to remove. May be repeated."`
	Weight map[string]float64 `placeholder:"NAME=W" help:"A member's new weight. May be repeated."`
	Owners *int               `placeholder:"N" help:"A new number of copies."`
}

func (c *planCommand) Run(ctx context.Context, s *session) error {
	change := operate.Change{Remove: c.Remove, Reweigh: c.Weight}
	if c.Owners != nil {
		if err := events.ValidateOwners(*c.Owners); err != nil {
			return badInput("%w", err)
		}
		change.Owners = *c.Owners
	}
	for _, text := range c.Add {
		node, err := parseNode(text)
		if err != nil {
			return badInput("--add %q: %w", text, err)
		}
		change.Add = append(change.Add, node)
	}
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	plan, err := g.Plan(ctx, change)
	if err != nil {
		return err
	}
	return show(s, plan, func(w io.Writer) { writePlan(w, plan) })
}

// parseNode reads NAME[,LABEL=VALUE...].
func parseNode(text string) (node operate.Joiner, err error) {
	parts := strings.Split(text, ",")
	node.Name, node.Weight = parts[0], 1
	if node.Name == "" || strings.Contains(node.Name, "=") {
		return node, errors.New("start with the node's name, as in d,rack=r2")
	}
	labels := map[string]*string{"site": &node.Site, "rack": &node.Rack, "machine": &node.Machine}
	for _, part := range parts[1:] {
		switch label, value, ok := strings.Cut(strings.TrimSpace(part), "="); {
		case ok && labels[label] != nil:
			*labels[label] = value
		case ok && label == "weight":
			if node.Weight, err = strconv.ParseFloat(value, 64); err != nil {
				return node, fmt.Errorf("the weight %q is not a number", value)
			}
		case ok && label == "capacity":
			bytes, err := humanize.ParseBytes(value)
			if node.Capacity = int64(bytes); err != nil || node.Capacity <= 0 {
				return node, fmt.Errorf("the capacity %q is not a size, such as 32MiB", value)
			}
		default:
			return node, fmt.Errorf("%q is not site=, rack=, machine=, weight= or capacity=; for several nodes, repeat --add", part)
		}
	}
	return node, events.ValidateWeight(node.Weight)
}

func writePlan(w io.Writer, plan operate.Plan) {
	fmt.Fprintf(w, "%s would move: %s, %s.\n", counted(plan.Copies, "segment copy"), counted(plan.Entries, "key"), size(plan.Bytes))
	if plan.MissingCopies > 0 {
		fmt.Fprintf(w, "Too few members would remain: %s would be missing.\n", counted(plan.MissingCopies, "copy"))
	}
	if len(plan.Pushes) > 0 {
		fmt.Fprint(w, "\nFROM\tTO\tSEGMENTS\tKEYS\tDATA\n")
	}
	for _, p := range plan.Pushes {
		fmt.Fprintf(w, "%s\t%s\t%d\t%d\t%s\n", quoted(p.From), quoted(p.To), p.Copies, p.Entries, size(p.Bytes))
	}
	fmt.Fprint(w, "\nNAME\tCOPIES\tDATA\tCAPACITY\tCALLS/S\tAFFECTED\n")
	for _, m := range plan.Members {
		affected := "no"
		if m.Affected {
			affected = "yes"
		}
		fmt.Fprintf(w, "%s\t%d -> %d\t%s -> %s\t%s\t%.0f -> %.0f\t%s\n", quoted(m.Name), m.Before.Copies, m.After.Copies,
			size(m.Before.Bytes), size(m.After.Bytes), capacity(m.Capacity), m.CallsBefore, m.CallsAfter, affected)
	}
	writeBalance(w, &plan.Balance, plan.Name)
	for _, m := range plan.Members {
		if m.Capacity > 0 && m.After.Bytes > m.Capacity {
			fmt.Fprintf(w, "%s could not hold its share: it would refuse pushes, or have keys evicted.\n", quoted(m.Name))
		}
	}
}
