package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
	"github.com/pushgrid/pushgrid/events"
)

// member is the argument of a command about one member, and part of its result.
type member struct {
	Node string `arg:"" json:"node" help:"The node's name, as pushgrid status shows it."`
}

type leaveCommand struct {
	member
	Force bool `help:"Go ahead even if no other member can take the node's data."`
}

func (c *leaveCommand) Run(ctx context.Context, s *session) error {
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	bar := s.progress("handing over")
	err = g.Leave(ctx, c.Node, c.Force, bar.countDown)
	if bar.end(); err != nil {
		return err
	}
	return showLine(s, c.member, "%s has left.", quoted(c.Node))
}

type weightCommand struct {
	member
	Weight float64 `arg:"" json:"weight" help:"The node's share, relative to the others' weights. At 0 it owns nothing."`
}

func (c *weightCommand) Run(ctx context.Context, s *session) error {
	if err := events.ValidateWeight(c.Weight); err != nil {
		return badInput("%w", err)
	}
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	if err := g.Reweigh(ctx, c.Node, c.Weight); err != nil {
		return err
	}
	return showLine(s, c, "%s has weight %g. Follow the rehash with pushgrid wait.", quoted(c.Node), c.Weight)
}

type holdCommand struct {
	member
	For time.Duration `default:"5m" placeholder:"DURATION" help:"How long to go without the node's copies before making them again (default: ${default})."`
}

func (c *holdCommand) Run(ctx context.Context, s *session) error {
	if err := events.ValidateHold(c.For.Seconds()); err != nil {
		return badInput("%w", err)
	}
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	bar := s.progress("passing on head roles")
	err = g.Hold(ctx, c.Node, c.For, bar.countDown)
	if bar.end(); err != nil {
		return err
	}
	return showLine(s, c.member, "%s is ready to restart. The hold lasts %v.", quoted(c.Node), c.For)
}

type planCommand struct {
	Add    []string           `sep:"none" placeholder:"NAME[,site=S,rack=R,machine=M,weight=W]" help:"A node to add. May be repeated."`
	Remove []string           `placeholder:"NAME" help:"A member to remove. May be repeated."`
	Weight map[string]float64 `placeholder:"NAME=W" help:"A member's new weight. May be repeated."`
}

func (c *planCommand) Run(ctx context.Context, s *session) error {
	change := operate.Change{Remove: c.Remove, Reweigh: c.Weight}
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
func parseNode(text string) (node events.Node, err error) {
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
		default:
			return node, fmt.Errorf("%q is not site=, rack=, machine= or weight=; for several nodes, repeat --add", part)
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
	fmt.Fprint(w, "\nNAME\tCOPIES\tDATA\n")
	for _, m := range plan.Members {
		fmt.Fprintf(w, "%s\t%d -> %d\t%s -> %s\n", quoted(m.Name), m.Before.Copies, m.After.Copies, size(m.Before.Bytes), size(m.After.Bytes))
	}
}
