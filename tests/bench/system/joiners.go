package system

import (
	"context"
	"slices"
	"strconv"

	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/ring"
)

// keyIn returns a key whose slot passes a test.
func keyIn(test func(slot int) bool) string {
	for n := 0; ; n++ {
		if key := "large:" + strconv.Itoa(n); test(ring.Slot([]byte(key))) {
			return key
		}
	}
}

// KeyOfJoiner returns a key whose head is the first joiner.
func (g *Grid) KeyOfJoiner(ctx context.Context) (string, error) {
	o, err := observer.New(ctx, g.Conn, observer.Config{})
	if err != nil {
		return "", err
	}
	state, err := o.State(ctx)
	if err != nil {
		return "", err
	}
	return keyIn(func(slot int) bool {
		return state.Member(state.Segments[ring.SegmentOf(slot, len(state.Segments))].Chain.Head()).Name == g.Joiners[0].Name
	}), nil
}

// KeyOfJoiner returns a key whose primary is a joiner's.
func (c *Cluster) KeyOfJoiner(context.Context) (string, error) {
	shares := c.shares()
	return keyIn(func(slot int) bool {
		return slices.ContainsFunc(shares, func(t transfer) bool { return t.first <= slot && slot <= t.last })
	}), nil
}
