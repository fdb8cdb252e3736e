package operate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/admin"
)

const (
	// answerWait is how long nodes have to answer a question.
	answerWait = 3 * time.Second
	// orderWait is longer, since a node answers an order once the log shows it.
	orderWait = 10 * time.Second
)

// gather asks all nodes, and collects answers until it has enough or the wait is over.
func gather[T any](ctx context.Context, g Grid, subject string, question []byte, wait time.Duration, enough func([]T) bool) ([]T, error) {
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	answers, err := bus.Gather(waiting, g.Conn, subject, question, enough)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	return answers, context.Cause(ctx)
}

// ask sends a command, and waits for the named nodes. If there are none, it waits
// for as long as any node could take.
func (g Grid) ask(ctx context.Context, verb admin.Verb, command admin.Command, names []string) ([]admin.Reply, error) {
	question, err := json.Marshal(command)
	if err != nil {
		return nil, err
	}
	wait := answerWait
	if command.Node != "" {
		wait = orderWait
	}
	return gather(ctx, g, g.Subjects.Admin(string(verb)), question, wait, func(replies []admin.Reply) bool {
		return len(names) > 0 && len(silent(names, replies)) == 0
	})
}

// silent returns those of names that have no reply.
func silent(names []string, replies []admin.Reply) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(replies, func(r admin.Reply) bool { return r.Node == name })
	})
}

// order gives one node a command.
func (g Grid) order(ctx context.Context, verb admin.Verb, command admin.Command) error {
	replies, err := g.ask(ctx, verb, command, []string{command.Node})
	switch {
	case err != nil:
		return err
	case len(replies) == 0:
		return fmt.Errorf("%w from %q, which may still act on the command: see pushgrid status", ErrNoAnswer, command.Node)
	case replies[0].Error != "":
		return fmt.Errorf("%q answered: %s", command.Node, replies[0].Error)
	}
	return nil
}

// copies returns what the named nodes hold, by node and segment. A silent node
// has no entry.
func (g Grid) copies(ctx context.Context, names []string) (map[string]map[int]admin.Copy, error) {
	replies, err := g.ask(ctx, admin.Copies, admin.Command{}, names)
	return copiesIn(replies), err
}

func copiesIn(replies []admin.Reply) map[string]map[int]admin.Copy {
	held := map[string]map[int]admin.Copy{}
	for _, reply := range replies {
		if reply.Error != "" {
			continue
		}
		if held[reply.Node] == nil {
			held[reply.Node] = map[int]admin.Copy{}
		}
		for _, c := range reply.Copies {
			held[reply.Node][c.Segment] = c
		}
	}
	return held
}
