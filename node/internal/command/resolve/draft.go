package resolve

import (
	"bytes"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
)

// draft is a key as the call has left it so far.
type draft struct {
	kv.Entry
	present bool
	// private says that Value is a buffer of this call's, which may be edited in place.
	private bool
	// borrowed says that Value belongs to the source.
	borrowed bool
	changed  bool
	// spliced says that Value is the source's, with splices applied.
	spliced bool
	splices kv.Splices
	// deferred, unless 0, counts the splices of a string. They are then yet to be applied to
	// Value, and will make it so much longer.
	deferred, longer int32
	// expired, unless nil, is the entry that the source has, whose deadline has passed.
	expired *kv.Entry
	// opened, unless nil, is the collection that the running command has for this root.
	opened *collection.Collection
	// removed is the version that the key has if it is absent.
	removed uint64
	// stored is the size of the key's entry in the source.
	stored int
	// place is one more than the draft's index among the drafts, or 0 if it is not kept.
	place int
}

// size returns the length of the value as users see it.
func (d *draft) size() int { return kv.PlainSize(d.Value, d.Compressed) + int(d.longer) }

// plain returns the value as users see it, or false if it is damaged. The work is done
// under the node's lock, so it is only for operations that cannot do without the bytes.
func (d *draft) plain() ([]byte, bool) {
	if !d.Compressed {
		return d.Value, true
	}
	return kv.Expand(d.Value, nil)
}

// equals reports whether d is a string with this value.
func (d *draft) equals(value []byte) bool {
	if d.Type != kv.String || d.size() != len(value) {
		return false
	}
	plain, ok := d.plain()
	return ok && bytes.Equal(plain, value)
}

// drafts holds the entries that a call has changed, found expired, or used for a collection.
type drafts struct {
	list []draft
	// index is built only for a call with too many keys to search one by one.
	index map[name]int
}

type name struct {
	space kv.Space
	key   string
}

func (ds *drafts) find(space kv.Space, key []byte) *draft {
	if ds.index != nil {
		if i, ok := ds.index[name{space, string(key)}]; ok {
			return &ds.list[i]
		}
		return nil
	}
	for i := range ds.list {
		if ds.list[i].Space == space && bytes.Equal(ds.list[i].Key, key) {
			return &ds.list[i]
		}
	}
	return nil
}

func (ds *drafts) keep(d *draft) {
	const searchable = 16
	if d.place > 0 {
		ds.list[d.place-1] = *d
		return
	}
	d.place = len(ds.list) + 1
	ds.list = append(ds.list, *d)
	if ds.index == nil && len(ds.list) > searchable {
		ds.index = make(map[name]int)
	}
	for i := len(ds.index); ds.index != nil && i < len(ds.list); i++ {
		ds.index[name{ds.list[i].Space, string(ds.list[i].Key)}] = i
	}
}

// lookUp is Source.Get or Source.Peek.
type lookUp func(Source, kv.Space, []byte) (kv.Entry, bool)

// load returns the present state of key.
func (e *Resolver) load(space kv.Space, key []byte, look lookUp) (d draft) {
	e.loadInto(&d, space, key, look)
	return d
}

// loadInto is load for a draft that is zero. It spares the commonest operations a large copy.
func (e *Resolver) loadInto(d *draft, space kv.Space, key []byte, look lookUp) {
	if kept := e.drafts.find(space, key); kept != nil {
		*d = *kept
		return
	}
	if d.Key, d.Space = key, space; !e.atHand(space, key) {
		return // The call goes on as if the key were absent, to learn what else it needs.
	}
	entry, found := look(e.src, space, key)
	if !found {
		e.out.Absence, d.removed = true, entry.Version
		return
	}
	e.out.Newest = max(e.out.Newest, entry.Version)
	d.stored = len(key) + len(entry.Value)
	if entry.Expired(e.now) {
		e.out.Absence, d.expired, d.removed = true, new(entry), e.version
		d.expired.Key = key
		e.drafts.keep(d)
		return
	}
	d.borrow(&entry)
}

func (d *draft) borrow(entry *kv.Entry) {
	d.Value, d.Version, d.Deadline, d.Traits = entry.Value, entry.Version, entry.Deadline, entry.Traits
	d.present, d.borrowed, d.spliced, d.stored = true, true, true, len(d.Key)+len(entry.Value)
}

// atHand reports whether an entry is, and otherwise has it fetched.
func (e *Resolver) atHand(space kv.Space, key []byte) bool {
	at, cold := e.src.Cold(space, key)
	if cold {
		e.out.Cold = append(e.out.Cold, at)
	}
	return !cold
}

func absent(space kv.Space, key []byte) kv.Entry {
	return kv.Entry{Key: key, Traits: kv.Traits{Space: space}}
}

// replace gives d a value that nobody may edit.
func (e *Resolver) replace(d *draft, value []byte, traits kv.Traits) {
	e.abandonTree(d)
	traits.Space = d.Space
	d.Value, d.Traits, d.private, d.borrowed, d.spliced = value, traits, false, false, false
	d.deferred, d.longer = 0, 0
	e.written += d.size()
}

// stretch makes d's value editable and at least size long, padding it with zeros.
// It stays plain from then on, since one that is edited is likely to be edited again.
func (e *Resolver) stretch(d *draft, size int) kv.Code {
	if !d.private {
		plain, ok := d.plain()
		if !ok {
			return kv.ErrDamaged
		}
		value := make([]byte, max(size, len(plain)))
		copy(value, plain)
		e.replace(d, value, kv.Traits{})
		d.private = true
	} else if more := size - len(d.Value); more > 0 {
		d.Value = append(d.Value, make([]byte, more)...)
		e.written += more
	}
	return kv.OK
}

// store keeps d with a new deadline, or removes it if that has passed.
func (e *Resolver) store(d *draft, deadline int64) {
	if d.Deadline = deadline; d.Expired(e.now) {
		e.remove(d)
		return
	}
	if e.Unspliced && d.borrowed && !d.changed {
		e.written += len(d.Value)
	}
	e.touch(d)
	e.drafts.keep(d)
}

// touch makes d present, with the call's version.
func (e *Resolver) touch(d *draft) {
	e.events.note(d)
	if !d.changed {
		e.written += len(d.Key)
	}
	d.Version, d.present, d.changed = e.version, true, true
}

// edit splices d's value. The splice is logged, for as long as the log is the shorter to replicate.
func (e *Resolver) edit(d *draft, edit kv.Splice) {
	if !d.private {
		e.own(d, len(edit.Insert))
	}
	d.Value = edit.Apply(d.Value)
	e.log(d, edit)
	d.spliced = d.spliced && len(d.splices) < len(d.Value)
}

// own gives d a private copy of its value, with room for so many bytes more.
func (e *Resolver) own(d *draft, more int) {
	const slack = 64
	value := e.arena.Make(len(d.Value) + more + slack)
	d.Value, d.private, d.borrowed = value[:copy(value, d.Value)], true, false
	e.work += len(d.Value)
}

func (e *Resolver) log(d *draft, edit kv.Splice) {
	const usualLog = 48
	if e.written += len(edit.Insert); !d.spliced {
		return
	}
	if d.splices == nil {
		d.splices = e.arena.Make(usualLog + len(edit.Insert))[:0]
	}
	d.splices = d.splices.Add(edit.Offset, edit.Cut, edit.Insert)
}

func (e *Resolver) remove(d *draft) {
	e.abandonTree(d) // That may move the drafts, so d is kept anew.
	d.Entry, d.deferred, d.longer = absent(d.Space, d.Key), 0, 0
	if d.present {
		e.events.note(d)
		d.removed = e.version
		d.present, d.private, d.borrowed, d.spliced, d.changed = false, false, false, false, true
		e.drafts.keep(d)
	}
}

// settle turns the drafts into changes.
func (e *Resolver) settle() {
	for i := range e.drafts.list {
		d := &e.drafts.list[i]
		if d.expired != nil {
			e.drop(kv.Expired, d.expired)
			d.stored = 0
		}
		if !d.changed || e.out.Code != kv.OK || !d.present && d.Space == kv.TreeSpace && d.stored == 0 {
			continue
		}
		change := kv.Change{Cause: kv.Deleted, Traits: kv.Traits{Space: d.Space}, Key: d.Key}
		if d.present {
			change = kv.Change{Cause: kv.Written, Traits: d.Traits, Key: d.Key, Value: d.Value, Deadline: d.Deadline}
			if change.Spliced = d.spliced && !e.Unspliced; change.Spliced {
				change.Value = d.splices
			}
			if d.Space != kv.NoteSpace || d.stored > 0 {
				e.out.Grows += int64(len(d.Key) + len(d.Value) + int(d.longer))
			}
		}
		if e.events.wanted {
			change.Events = e.events.byKey[name{d.Space, string(d.Key)}]
		}
		e.out.Grows -= int64(d.stored)
		e.out.Changes = append(e.out.Changes, change)
	}
	e.drafts = drafts{list: emptied(e.drafts.list)}
}
