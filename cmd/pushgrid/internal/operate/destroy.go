package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pushgrid/pushgrid/client/observer"
)

// ErrRunning means that a step needs every node of the grid to have stopped.
var ErrRunning = errors.New("refused: the grid is running")

// Remains is what the log of a stopped grid knows of its nodes. A damaged log knows of none.
type Remains struct {
	Grid   string `json:"grid"`
	Stream string `json:"stream"`
	// Unaccounted nodes never said that they stopped, and may be alive behind a partition.
	Unaccounted []string `json:"unaccounted"`
	// Stores names the nodes whose directories hold the grid's data.
	Stores []string `json:"stores"`
}

// Remains describes what Destroy would remove. It fails if a node runs, or there is no log.
func (g Grid) Remains(ctx context.Context) (Remains, error) {
	remains := Remains{Grid: g.Subjects.Grid(), Stream: g.Subjects.Stream(), Unaccounted: []string{}, Stores: []string{}}
	if err := g.requireStopped(ctx); err != nil {
		return remains, err
	}
	log, state, unreadable := g.State(ctx)
	if log == nil {
		return remains, unreadable
	}
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	switch exists, err := log.Exists(ctx); {
	case err != nil:
		return remains, err
	case !exists:
		return remains, fmt.Errorf("%w: %q has no log to remove", observer.ErrNoGrid, remains.Grid)
	case unreadable == nil:
		for i := range state.Members {
			m := &state.Members[i]
			if !m.Stopped && !slices.Contains(remains.Unaccounted, m.Name) {
				remains.Unaccounted = append(remains.Unaccounted, m.Name)
			}
			if m.Durable() && !slices.Contains(remains.Stores, m.Name) {
				remains.Stores = append(remains.Stores, m.Name)
			}
		}
	}
	return remains, nil
}

// Destroy removes the grid's log, unless a node runs.
func (g Grid) Destroy(ctx context.Context) error {
	log, err := g.Log(ctx)
	if err != nil {
		return err
	}
	if err := g.requireStopped(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	return log.Destroy(ctx)
}

func (g Grid) requireStopped(ctx context.Context) error {
	nodes, err := gather(ctx, g, g.Subjects.Status(), nil, answerWait, allAnswered)
	if err != nil || len(nodes) == 0 {
		return err
	}
	names := make([]string, len(nodes))
	for i := range nodes {
		names[i] = nodes[i].Name
	}
	slices.Sort(names)
	return fmt.Errorf("%w: stop %q first", ErrRunning, names)
}
