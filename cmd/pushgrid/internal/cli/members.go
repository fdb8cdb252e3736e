package cli

import (
	"context"
	"time"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/rehash"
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

type ownersCommand struct {
	Owners int `arg:"" json:"owners" help:"Copies of each key, from 1 to 7."`
}

func (c *ownersCommand) Run(ctx context.Context, s *session) error {
	if err := events.ValidateOwners(c.Owners); err != nil {
		return badInput("%w", err)
	}
	ctx, g, err := s.grid(ctx)
	if err != nil {
		return err
	}
	state, err := g.SetOwners(ctx, c.Owners)
	if err != nil {
		return err
	}
	caveat := ""
	if len(rehash.Staying(state)) < c.Owners {
		caveat = ", once there are enough members"
	}
	return showLine(s, c, "Each key is to have %s%s. Follow the rehash with pushgrid wait.", counted(c.Owners, "copy"), caveat)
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
