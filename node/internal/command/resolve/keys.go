package resolve

import (
	"bytes"
	"math/rand/v2"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
)

// Keys is a command's view of its database, as the call has left that so far. An absent key
// is an empty collection of any type, and the only error is kv.ErrWrongType.
type Keys struct {
	e  *Resolver
	op *kv.Op
	// roots are those that the command has opened, each with the collection of its index.
	roots       []collection.Entry
	collections []*collection.Collection

	args  [][]byte
	reply []byte
}

// Hash returns the hash at key.
func (k *Keys) Hash(key []byte) (*collection.Hash, error) {
	c, err := k.open(key, kv.Hash)
	return (*collection.Hash)(c), err
}

// Set returns the set at key.
func (k *Keys) Set(key []byte) (*collection.Set, error) {
	c, err := k.open(key, kv.Set)
	return (*collection.Set)(c), err
}

// List returns the list at key.
func (k *Keys) List(key []byte) (*collection.List, error) {
	c, err := k.open(key, kv.List)
	return (*collection.List)(c), err
}

// SortedSet returns the sorted set at key.
func (k *Keys) SortedSet(key []byte) (*collection.SortedSet, error) {
	c, err := k.open(key, kv.SortedSet)
	return (*collection.SortedSet)(c), err
}

// Stream returns the stream at key.
func (k *Keys) Stream(key []byte) (*collection.Stream, error) {
	c, err := k.open(key, kv.Stream)
	return (*collection.Stream)(c), err
}

// String returns the string at key, or nil if there is none.
func (k *Keys) String(key []byte) ([]byte, error) {
	b, err := k.Bytes(key)
	if err != nil {
		return nil, err
	}
	return b.All(), nil
}

// Type returns that of key, if it is there.
func (k *Keys) Type(key []byte) (_ kv.Type, found bool) {
	d := k.draft(k.root(key))
	return d.Type, d.present
}

// Size returns the bytes that the value at key takes, with its tree.
func (k *Keys) Size(key []byte) int64 {
	d := k.draft(k.root(key))
	return collection.Size(d.Entry) + int64(d.longer)
}

// Packed reports whether all of the value at key lies in its own entry.
func (k *Keys) Packed(key []byte) bool { return collection.TreeSize(k.draft(k.root(key)).Entry) == 0 }

// Remove deletes key. A collection that was opened at it is not to be used again.
func (k *Keys) Remove(key []byte) {
	root := k.root(key)
	k.close(root)
	k.needWrites()
	k.e.remove(k.draft(root))
}

// Now returns the call's time, in Unix milliseconds.
func (k *Keys) Now() int64 { return k.e.now }

// Random returns the call's source of chance.
func (k *Keys) Random() *rand.Rand { return rand.New(&k.e.random) }

// Spend counts bytes that a command makes without reading them. Past a limit it ends the call.
func (k *Keys) Spend(bytes int) { (*entries)(k.e).Spend(min(bytes, maxWork)) }

func (k *Keys) draft(at collection.Entry) *draft { return &k.e.drafts.list[at] }

// root loads a key. Only an operation that says so may name another than its own, since
// nothing else is watched for keys of other segments.
func (k *Keys) root(key []byte) collection.Entry {
	switch {
	case len(key) > kv.MaxKeySize:
		panic(kv.ErrKeyTooLarge)
	case k.op.OnOneKey() && !bytes.Equal(key, k.op.Key):
		panic(kv.ErrInvalid)
	}
	if d := k.e.drafts.find(k.op.Space, key); d != nil {
		return k.e.hold(d)
	}
	d := k.e.load(k.op.Space, key, Source.Get)
	return k.e.hold(&d)
}

func (k *Keys) open(key []byte, kind kv.Type) (*collection.Collection, error) {
	root := k.root(key)
	d := k.draft(root)
	switch {
	case d.opened != nil && d.opened.Type() == kind:
		return d.opened, nil
	case d.present && d.Type != kind:
		return nil, kv.ErrWrongType
	case len(k.roots) == len(k.collections):
		k.collections = append(k.collections, new(collection.Collection))
	}
	d.opened, k.roots = k.collections[len(k.roots)], append(k.roots, root)
	d.opened.Open((*entries)(k.e), root, kind, d.Key)
	return d.opened, nil
}

// close settles the root of a collection, if it has one open.
func (k *Keys) close(root collection.Entry) {
	c := k.draft(root).opened
	if c == nil {
		return
	}
	changed, empty := c.Close()
	d := k.draft(root)
	if d.opened = nil; !changed {
		return
	}
	k.needWrites()
	k.e.touch(d)
	if d.Type = c.Type(); empty {
		k.e.remove(d)
	}
}

func (k *Keys) needWrites() {
	if !k.op.Kind.Writes() {
		panic(kv.ErrDenied)
	}
}
