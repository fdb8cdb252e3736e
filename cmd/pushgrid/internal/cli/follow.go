package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

type followCommand struct {
	Pattern *raw `arg:"" optional:"" help:"A glob such as 'user:*'. Without one, all keys are followed."`
	Key     bool `help:"Take the argument as one key, and not as a glob."`
	keyForm
	NoValues bool `help:"Print keys and versions alone."`
}

// followed is a line of JSON. Those that say how far the watch has come have no entry.
type followed struct {
	Event string `json:"event"`
	*jsonkv.Entry
	Type string `json:"type,omitempty"`
	Read bool   `json:"read,omitempty"`
}

func (c *followCommand) Run(ctx context.Context, s *session) (err error) {
	var pattern string
	if c.Pattern != nil {
		pattern, err = c.decode(*c.Pattern)
	} else if c.Key {
		err = badInput("--key needs a key")
	}
	if err != nil {
		return err
	}
	grid, err := c.connect(ctx, s)
	if err != nil {
		return err
	}
	watch, options := grid.Watch, []client.WatchOption{client.InDB(c.DB)}
	if c.Key {
		watch = grid.WatchKey
	}
	if c.NoValues {
		options = append(options, client.WithoutValues())
	}
	for e, err := range watch(ctx, pattern, options...) {
		if err == nil {
			err = c.print(s.Out, e, s.JSON)
		}
		switch {
		case errors.Is(err, client.ErrInvalid):
			return badInput("%w", err)
		case err != nil && !errors.Is(err, context.Cause(ctx)): // A signal or --timeout is how it ends.
			return err
		}
	}
	return nil
}

func (c *followCommand) print(out io.Writer, e client.Event, asJSON bool) error {
	line := followed{Event: e.Cause.String(), Read: e.Read}
	hasValue := e.Kind == client.Stored && e.Type == kv.String && !c.NoValues
	switch e.Kind {
	case client.CaughtUp:
		line.Event = "caught-up"
	case client.Behind:
		line.Event = "behind"
	case client.Stored:
		line.Entry, line.Type = new(entryJSON(e.Entry, hasValue)), e.Type.String()
	case client.Removed:
		line.Entry = new(entryJSON(e.Entry, false))
	}
	if asJSON {
		return writeJSON(out, line)
	}
	text := line.Event
	if line.Entry != nil {
		text += fmt.Sprintf("\t%s\t%d", quoted(e.Key), e.Version)
	}
	if line.Type != "" {
		text += "\t" + line.Type
	}
	if hasValue {
		text += "\t" + quoted(string(e.Value))
	}
	_, err := fmt.Fprintln(out, text)
	return err
}
