package paged

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

const (
	// A page splits above maxInlineSize, or above maxPageSize with its blocks.
	// Larger pages would cost less to keep and to push, and more to edit and
	// to read from disk.
	maxInlineSize = 8 << 10
	maxPageSize   = 16 << 10
	// An entry above maxSharedSize gets an extent of just its own position, so that
	// it is never read or written for a neighbour's sake.
	maxSharedSize = 64 << 10
	// A page below sparseSize merges with a neighbour if the two make at most
	// mergedSize, which is far enough from a split that no page flaps.
	sparseSize = maxInlineSize / 4
	mergedSize = maxInlineSize * 3 / 4
)

func overfull(p *page.Page) bool {
	return p.Len() > 1 && (p.InlineSize() > maxInlineSize || p.Size() > maxPageSize)
}

// split divides the page that covers pos until no part is overfull.
func (c *segmentCopy) split(pos kv.Position) {
	x, end := c.table.find(pos)
	r := c.load(x)
	if r == nil || !overfull(&r.Page) {
		return
	}
	positions := c.positions(&r.Page)
	low, high := slices.Min(positions), slices.Max(positions)
	// Keys with one position cannot be parted. Import takes keys on trust, so
	// some might even lie outside the extent.
	if low == high || low < x.from() || high >= end {
		return
	}
	// Even halves would keep all pages in step, so that they passed through each of the
	// allocator's size classes together and left it full of holes. Positions are random.
	third := (high - low) / 3
	middle := low + 1 + third + low%(third+1)
	c.divide(r, positions, middle)
	c.split(low)
	c.split(high)
}

// cut makes an extent start at pos.
func (c *segmentCopy) cut(pos kv.Position) {
	if pos == kv.End {
		return
	}
	switch x, _ := c.table.find(pos); {
	case x.from() == pos:
	case x.count == 0:
		c.addExtent(pos)
	default:
		if r := c.load(x); r != nil {
			c.divide(r, c.positions(&r.Page), pos)
		}
	}
}

// divide moves the entries of r that lie at pos and beyond to a new extent.
func (c *segmentCopy) divide(r *resident, positions []kv.Position, pos kv.Position) {
	upper := r.Split(func(i int) bool { return positions[i] >= pos }, c.store.pool)
	x, _ := c.table.find(pos)
	c.rebuilt(x, r)
	c.install(c.addExtent(pos), upper)
}

// positions returns the position of each entry, valid until the next call.
func (c *segmentCopy) positions(p *page.Page) []kv.Position {
	positions := c.store.positions[:0]
	for i := range p.Len() {
		positions = append(positions, c.Position(p.At(i).Key()))
	}
	c.store.positions = positions
	return positions
}

// mergeAround merges the page that covers pos with its neighbours while it is sparse.
func (c *segmentCopy) mergeAround(pos kv.Position) {
	for {
		x, end := c.table.find(pos)
		if x.size >= sparseSize {
			return
		}
		if (x.start == 0 || !c.merge(x.from())) && (end == kv.End || !c.merge(end)) {
			return
		}
	}
}

// merge joins the extents that meet at boundary, if they are small enough.
func (c *segmentCopy) merge(boundary kv.Position) bool {
	lower, _ := c.table.find(boundary - 1)
	upper, _ := c.table.find(boundary)
	switch {
	case !c.atHand(lower) || !c.atHand(upper): // They may merge when the cold one next shrinks.
		return false
	case upper.count == 0 && lower.size <= maxSharedSize:
	case lower.size+upper.size <= mergedSize:
		from := c.load(upper)
		if from == nil {
			return false
		}
		into := c.load(lower)
		if into == nil {
			return false
		}
		into.Absorb(&from.Page, c.store.pool)
		c.rebuilt(lower, into)
		c.rebuilt(upper, from)
	default:
		return false
	}
	c.store.journal.rewrite(c, upper)
	c.table.remove(boundary)
	c.store.cache.charge(c.table, account{otherBytes: -extentCost})
	return true
}

// addExtent adds an empty extent at start.
func (c *segmentCopy) addExtent(start kv.Position) *extent {
	x := c.insertExtent(start)
	c.store.journal.rewrite(c, x)
	return x
}

// insertExtent is addExtent for an extent that is on disk already.
func (c *segmentCopy) insertExtent(start kv.Position) *extent {
	c.table.insert(start)
	c.store.cache.charge(c.table, account{otherBytes: extentCost})
	x, _ := c.table.find(start)
	return x
}

// install makes p the page of an empty extent. It returns nil if p is empty too.
func (c *segmentCopy) install(x *extent, p page.Page) (r *resident) {
	if p.Len() > 0 {
		x.id = c.store.cache.newID()
		r = c.store.cache.add(c.table, x.id, p)
		c.rebuilt(x, r)
	}
	return r
}

// rebuilt is changed, for a change that no patch describes.
func (c *segmentCopy) rebuilt(x *extent, r *resident) {
	c.store.journal.rewrite(c, x)
	c.changed(x, r, r.Due())
}
