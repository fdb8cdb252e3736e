package paged

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

// modes open stores of each kind. The one on disk has room for few of its pages.
var modes = map[string]func(testing.TB) *Store{
	"memory":   inMemory,
	"evicting": func(t testing.TB) *Store { return evicting(t, 256*kib) },
	"disk":     func(t testing.TB) *Store { return onDisk(t, vfs.NewMem(), mib) },
}

// workload makes random changes, in tides that grow and shrink the data so that
// pages both split and merge.
type workload struct {
	*rand.Rand
	noise []byte
	steps uint64
}

const workloadKeys = 1500

func newWorkload(seed uint64) *workload {
	w := &workload{Rand: rand.New(rand.NewPCG(seed, 0)), noise: make([]byte, 2*maxSharedSize)}
	for i := range w.noise {
		w.noise[i] = byte(w.Uint32())
	}
	return w
}

func (w *workload) key() []byte {
	switch i := w.IntN(workloadKeys); {
	case i == 0:
		return nil
	case i < 4:
		return w.noise[i : i+kv.MaxKeySize]
	case i < 20:
		return w.noise[i : i+3000]
	default:
		return keyOf(i)
	}
}

func (w *workload) value() []byte {
	var size int
	switch n := w.IntN(200); {
	case n == 0:
		size = maxSharedSize + w.IntN(2)
	case n < 8:
		size = page.MaxInline - 1 + w.IntN(3)
	case n < 14:
		size = 12 * kib
	case n < 100:
		size = 100
	default:
		size = w.IntN(400)
	}
	from := w.IntN(1000)
	return w.noise[from : from+size]
}

// change is a put, a splice or a delete.
type change struct {
	kv.Entry
	deletes bool
	// edits, unless nil, lead to the entry's value.
	edits kv.Splices
}

// edit returns up to three edits to a value, and what they make of it.
func (w *workload) edit(value string) (kv.Splices, []byte) {
	edits := kv.Splices{}
	for range w.IntN(4) {
		offset, insert := w.IntN(len(value)+10), w.value()
		cut := w.IntN(max(len(value)-offset, 0) + 1)
		if w.IntN(2) == 0 {
			cut = min(cut, len(insert), 8)
			insert = insert[:cut]
		}
		value += strings.Repeat("\x00", max(offset-len(value), 0))
		edits, value = edits.Add(offset, cut, insert), value[:offset]+string(insert)+value[offset+cut:]
	}
	return edits, []byte(value)
}

func (w *workload) next() change {
	w.steps++
	ebb := w.steps/(3*workloadKeys)%2 == 1
	c := change{Entry: kv.Entry{Key: w.key(), Value: w.value(), Version: w.steps}, deletes: w.IntN(20) == 0 != ebb}
	if w.IntN(4) == 0 {
		c.Deadline = 1 + w.Int64N(1000)
	}
	return c
}

func (ch change) apply(c store.Copy) {
	switch {
	case ch.deletes:
		c.Delete(ch.Space, ch.Key)
	case ch.edits == nil:
		c.Put(ch.Entry)
	case !c.Splice(ch.Entry, ch.edits):
		panic("a splice does not fit")
	}
}

func (w *workload) change(c store.Copy, m model) change {
	ch := w.next()
	if old, found := m[string(ch.Key)]; found && w.IntN(2) == 0 {
		ch.edits, ch.Value = w.edit(old.value)
	}
	ch.apply(c)
	if ch.deletes {
		delete(m, string(ch.Key))
	} else {
		m[string(ch.Key)] = entryOf(ch.Entry)
	}
	return ch
}

func TestACopyActsLikeAMap(t *testing.T) {
	for name, open := range modes {
		t.Run(name, func(t *testing.T) {
			s, w := open(t), newWorkload(1)
			c, m := s.Create(0), model{}
			bystander, empty := s.Create(0), s.Create(1)
			fill(t, s, 500, 100, bystander)
			untouched := contents(t, bystander)
			var sync func() error
			for step := range 16000 {
				w.change(c, m)
				key := w.key()
				if step%3 == 0 {
					s.Warm([]store.Key{{Copy: empty, Key: key}, {Copy: c, Key: key}, {Copy: bystander, Key: key}})
				}
				got, found := c.Get(kv.MainSpace, key)
				if want, ok := m[string(key)]; ok != found || want != entryOf(got) {
					t.Fatalf("step %d: key %.40q differs", step, key)
				}
				if found && w.IntN(10) == 0 { // A write may be made of the store's own bytes.
					got.Value = got.Value[len(got.Value)/3:]
					m[string(key)] = entryOf(got)
					c.Put(got)
				}
				if w.IntN(50) == 0 { // The store is in use between a commit and its sync.
					if sync != nil {
						require.NoError(t, sync())
					}
					sync = s.Commit()
				}
				if step%1000 == 999 {
					requireSame(t, m, contents(t, c))
					requireExpired(t, c, m, w.Int64N(1000))
					audit(t, s)
				}
				if step == 11000 {
					c.Clear()
					clear(m)
				}
			}
			requireSame(t, untouched, contents(t, bystander))
		})
	}
}

func requireExpired(t *testing.T, c store.Copy, m model, now int64) {
	want, got := model{}, model{}
	for key, e := range m {
		if e.deadline != 0 && e.deadline <= now {
			want[key] = e
		}
	}
	fetch, yield := c.Fetch(), func(e kv.Entry) { got[string(e.Key)] = entryOf(e) }
	defer fetch.Release()
	for cold := true; cold; complete(fetch) {
		cold = false
		c.Expired(now, math.MaxInt, yield, func(at kv.Position) {
			cold = true
			fetch.Add(at)
		})
	}
	requireSame(t, want, got)
}

func TestAPushKeepsUpWithWrites(t *testing.T) {
	for i, pair := range [][2]string{{"memory", "memory"}, {"memory", "disk"}, {"disk", "evicting"}, {"disk", "disk"}} {
		t.Run(fmt.Sprint(pair), func(t *testing.T) {
			from, to, w := modes[pair[0]](t), modes[pair[1]](t), newWorkload(uint64(i))
			source, m := from.Create(3), model{}
			for round := range 5 {
				for range 2000 {
					w.change(source, m)
					keepUp(t, from)
				}
				staged := to.Create(3)
				for cursor, chunks := kv.Position(0), 0; cursor < kv.End; chunks++ {
					var chunk []byte
					chunk, cursor = source.Export([]byte("header"), cursor, w.IntN(20*kib))
					require.NoError(t, receive(staged, bytes.TrimPrefix(chunk, []byte("header"))))
					for range w.IntN(80) {
						if ch := w.change(source, m); source.Position(ch.Space, ch.Key) < cursor {
							ch.apply(staged)
						}
					}
					if round == 3 && chunks == 2 {
						source.Clear()
						staged.Clear()
						clear(m)
					}
					keepUp(t, from)
					keepUp(t, to)
				}
				requireSame(t, m, contents(t, staged))
				for key, want := range m {
					got, _ := staged.Get(kv.MainSpace, []byte(key))
					require.True(t, want == entryOf(got))
				}
				require.Equal(t, source.Bytes(), staged.Bytes())
				audit(t, to)
				staged.Drop()
			}
		})
	}
}

func TestAWalkHidesNoKey(t *testing.T) {
	for name, open := range modes {
		t.Run(name, func(t *testing.T) {
			s, w := open(t), newWorkload(2)
			c, m := s.Create(0), model{}
			for range 6 {
				unseen, seen := maps.Clone(m), map[string]bool{}
				for cursor := kv.Position(0); cursor < kv.End; {
					cursor = c.Walk(cursor, func(e kv.Entry) bool {
						require.False(t, seen[string(e.Key)], "a key was visited twice")
						seen[string(e.Key)] = true
						delete(unseen, string(e.Key))
						return false
					})
					for range 60 {
						if ch := w.change(c, m); ch.deletes {
							delete(unseen, string(ch.Key))
						}
					}
					keepUp(t, s)
				}
				require.Zero(t, len(unseen))
			}
		})
	}
}
