package sim

import (
	"fmt"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
)

// checkTrees gives a grid at rest time to free what it has to. In every copy each tree must then
// be whole, and no other node or note be left.
func (w *World) checkTrees() {
	const patience = 30 * time.Second
	for end := w.now + patience; w.failure == nil; w.Run(200 * time.Millisecond) {
		fault := w.faultInTrees()
		if fault == nil {
			return
		}
		if w.now > end {
			w.fail("%v", fault)
		}
	}
}

func (w *World) faultInTrees() error {
	for _, n := range w.Nodes {
		for segment := 0; segment < w.Segments && n.process != nil; segment++ {
			if r := n.Machine().Replica(segment); r != nil && r.Owned() {
				if err := w.faultInTreesOf(r); err != nil {
					return fmt.Errorf("%s's copy of segment %d: %w", n.Name, segment, err)
				}
			}
		}
	}
	return nil
}

// atHand is a source without cold pages.
type atHand struct{ resolve.Source }

func (atHand) Cold(kv.Space, []byte) (kv.Position, bool) { return 0, false }

// faultInTreesOf finds a tree's nodes by working out a copy of it.
func (w *World) faultInTreesOf(r *chain.Replica) error {
	var roots []kv.Entry
	r.Walk(0, func(e kv.Entry) bool {
		if !e.Space.Hidden() && collection.TreeSize(e) > 0 {
			roots = append(roots, e)
		}
		return true
	})
	reached := 0
	for _, root := range roots {
		copyOp := kv.Op{Kind: kv.Copy, Space: root.Space, Key: root.Key, ToSpace: unusedSpace, Value: root.Key}
		out, size, deep := new(resolve.Resolver).Run(atHand{r}, []kv.Op{copyOp}, 0, 1), 0, false
		for _, c := range out.Changes {
			if c.Space == kv.TreeSpace {
				reached, size, deep = reached+1, size+len(c.Key)+len(c.Value), deep || c.Value[0] > 0
			}
		}
		switch stated := collection.TreeSize(root); {
		case out.Code != kv.OK:
			return fmt.Errorf("the tree of %s: %w", root.Key, out.Code)
		case int64(size) != stated:
			return fmt.Errorf("the tree of %s has %d bytes, and its root says %d", root.Key, size, stated)
		case root.Deadline != 0:
			return fmt.Errorf("%s is yet to expire", root.Key)
		case deep:
			w.tracef("a deep tree is whole")
		}
	}
	if nodes, notes := r.Count(kv.TreeSpace)-reached, r.Count(kv.NoteSpace); nodes != 0 || notes != 0 {
		return fmt.Errorf("%d nodes and %d notes are left over", nodes, notes)
	}
	return nil
}
