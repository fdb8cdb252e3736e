package paged

import (
	"slices"
	"sort"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

// shelfSize bounds the frames that one split or merge has to shift.
const shelfSize = 128

// frame stands for the positions from start up to the next frame's. It is all
// that stays in memory of a page that is only on disk.
type frame struct {
	// id is the page's key in the cache. A frame without entries has no page.
	id uint64
	// due is the page's earliest deadline, size its packed size.
	due, size int64
	start     uint32
	count     uint32
	// patched is the size of the patches after the page's image on disk, or stale.
	patched int64
}

func emptyFrame(start kv.Position) frame { return frame{start: uint32(start), due: page.Never} }

func (f *frame) from() kv.Position { return kv.Position(f.start) }

// shelf is a run of frames.
type shelf struct {
	frames []frame
	// due is at or before that of every frame.
	due int64
}

// table is a copy's frames in order of position, in two levels so that no change
// takes long however large the copy. Once it has a frame, its first starts at 0.
// Inserting or removing a frame invalidates pointers to the others.
type table struct {
	shelves []shelf
	// due is at or before that of every frame.
	due         int64
	count, size int64
	account     account
	// dropped tells the cache that the pages which it still has are garbage.
	dropped bool
}

func newTable() *table { return &table{due: page.Never} }

func (t *table) empty() bool { return len(t.shelves) == 0 }

// locate returns the shelf and the index in it of the frame that covers pos.
func (t *table) locate(pos kv.Position) (s, i int) {
	s = sort.Search(len(t.shelves)-1, func(s int) bool { return t.shelves[s+1].frames[0].from() > pos })
	frames := t.shelves[s].frames
	// Positions are hashes, so a guess in proportion is close, and touches less
	// memory than a binary search.
	from := frames[0].from()
	i = int((pos - from) * kv.Position(len(frames)) / (t.shelfEnd(s) - from))
	for frames[i].from() > pos {
		i--
	}
	for i+1 < len(frames) && frames[i+1].from() <= pos {
		i++
	}
	return s, i
}

func (t *table) shelfEnd(s int) kv.Position {
	if s+1 == len(t.shelves) {
		return kv.End
	}
	return t.shelves[s+1].frames[0].from()
}

// find returns the frame that covers pos, and the position after its last.
func (t *table) find(pos kv.Position) (f *frame, end kv.Position) {
	s, i := t.locate(pos)
	frames := t.shelves[s].frames
	if i+1 < len(frames) {
		return &frames[i], frames[i+1].from()
	}
	return &frames[i], t.shelfEnd(s)
}

// insert adds an empty frame, which takes over the positions from start on from
// the frame that covered them.
func (t *table) insert(start kv.Position) {
	if t.empty() {
		t.shelves = []shelf{{frames: []frame{emptyFrame(start)}, due: page.Never}}
		return
	}
	s, i := t.locate(start)
	sh := &t.shelves[s]
	sh.frames = slices.Insert(sh.frames, i+1, emptyFrame(start))
	if len(sh.frames) == shelfSize {
		upper := shelf{frames: slices.Clone(sh.frames[shelfSize/2:]), due: sh.due}
		sh.frames = slices.Clone(sh.frames[:shelfSize/2])
		t.shelves = slices.Insert(t.shelves, s+1, upper)
	}
}

// remove takes out the empty frame at start. The one before takes its positions.
func (t *table) remove(start kv.Position) {
	s, i := t.locate(start)
	sh := &t.shelves[s]
	sh.frames = slices.Delete(sh.frames, i, i+1)
	switch {
	case len(sh.frames) == 0:
		t.shelves = slices.Delete(t.shelves, s, s+1)
	case len(sh.frames) < cap(sh.frames)/4:
		sh.frames = slices.Clone(sh.frames)
	}
}

// describe sets what f says of its page.
func (t *table) describe(f *frame, count int, size, due int64) {
	t.count += int64(count) - int64(f.count)
	t.size += size - f.size
	if due < f.due {
		s, _ := t.locate(f.from())
		t.shelves[s].due = min(t.shelves[s].due, due)
		t.due = min(t.due, due)
	}
	f.count, f.size, f.due = uint32(count), size, due
}

// visitDue visits the frames with a deadline at or before now, until visit
// returns false. It tightens the bounds of what it has passed.
func (t *table) visitDue(now int64, visit func(*frame) bool) {
	if t.due > now {
		return
	}
	tableDue := int64(page.Never)
	for s := range t.shelves {
		sh := &t.shelves[s]
		if sh.due <= now {
			shelfDue := int64(page.Never)
			for i := range sh.frames {
				f := &sh.frames[i]
				if f.due <= now && !visit(f) {
					return
				}
				shelfDue = min(shelfDue, f.due)
			}
			sh.due = shelfDue
		}
		tableDue = min(tableDue, sh.due)
	}
	t.due = tableDue
}
