package resolve

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
)

// Bytes is a string, for a command that reads or changes parts of it. The time that such a
// part takes does not depend on the string's length, unless that is stored compressed.
type Bytes struct {
	k  *Keys
	at collection.Entry
	// plain has the bytes of a compressed string, once they have been needed.
	plain []byte
}

// Bytes returns the string at key, which is empty if the key is absent.
func (k *Keys) Bytes(key []byte) (Bytes, error) {
	b := Bytes{k: k, at: k.root(key)}
	if b.draft().Type != kv.String {
		return Bytes{}, kv.ErrWrongType
	}
	return b, nil
}

func (b *Bytes) draft() *draft { return b.k.draft(b.at) }

// Exists reports whether the key does.
func (b *Bytes) Exists() bool { return b.draft().present }

// Len returns the string's length.
func (b *Bytes) Len() int { return b.draft().size() }

// All returns the whole string, which is valid until it is next changed.
func (b *Bytes) All() []byte {
	b.k.e.catchUp(b.draft())
	return b.stored()
}

// stored returns the plain bytes without the deferred splices.
func (b *Bytes) stored() []byte {
	d := b.draft()
	if !d.Compressed {
		return d.Value
	}
	if b.plain == nil {
		var ok bool
		if b.plain, ok = b.k.e.expanded(d); !ok {
			panic(kv.ErrDamaged)
		}
	}
	return b.plain
}

// ReadAt fills part with the bytes from offset on, and with zeros past the end.
func (b *Bytes) ReadAt(part []byte, offset int) { b.draft().readAt(part, b.stored(), offset) }

// WriteAt does what SETRANGE does, but also pads the string if part is empty. It may fail
// with kv.ErrValueTooLarge.
func (b *Bytes) WriteAt(part []byte, offset int) error {
	b.k.needWrites()
	if code := b.k.e.overwrite(b.draft(), int64(offset), part); code != kv.OK {
		return code
	}
	b.k.e.touch(b.draft())
	b.k.Spend(opWork)
	return nil
}

// PutString does what SET does. It keeps the bytes of value.
func (k *Keys) PutString(key, value []byte) {
	k.Remove(key)
	d := k.draft(k.root(key))
	k.e.replace(d, value, kv.Traits{})
	k.e.touch(d)
	k.Spend(opWork)
}
