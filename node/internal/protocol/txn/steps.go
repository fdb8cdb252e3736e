package txn

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// A record changes its segment's Table by a run of steps. Each begins with one of these.
const (
	stepLock byte = iota + 1
	stepUnlock
	stepDecide
	stepForget
)

// Claim is a transaction's request for a lock. It is the Value of the first kv.Lock of a call.
type Claim struct {
	ID   ID
	Home int
	// Age is lower for an older transaction. It decides only who waits.
	Age uint64
	// Writes says that the transaction may change keys, and Alone that it holds and
	// asks for nothing else.
	Writes, Alone bool
}

// MayWaitFor reports whether waiting for a lock cannot be part of a deadlock.
func (c Claim) MayWaitFor(l *Lock) bool { return c.Alone || c.Age < l.Age }

const (
	claimWrites byte = 1 << iota
	claimAlone
)

func (c Claim) append(dst []byte) []byte {
	var flags byte
	if c.Writes {
		flags |= claimWrites
	}
	if c.Alone {
		flags |= claimAlone
	}
	return append(wire.AppendUint(wire.AppendUint(wire.AppendFixed(dst, uint64(c.ID)), uint64(c.Home)), c.Age), flags)
}

func readClaim(r *wire.Reader) Claim {
	c := Claim{ID: ID(r.Fixed()), Home: r.Index(), Age: r.Uint()}
	flags := r.Byte()
	c.Writes, c.Alone = flags&claimWrites != 0, flags&claimAlone != 0
	return c
}

// ClaimOf returns the claim of a call of kv.Lock operations.
func ClaimOf(ops []kv.Op) (Claim, error) {
	r := wire.NewReader(ops[0].Value)
	c := readClaim(&r)
	return c, r.Err()
}

// Grant answers a Claim. It is the Value of the first result.
type Grant struct {
	// Version is what the keys get if the transaction changes them.
	Version uint64
	// Room is how many bytes it may add to the segment.
	Room int64
	// Runs have written the keys, and have not ended.
	Runs wire.Runs
}

// Append appends g.
func (g Grant) Append(dst []byte) []byte {
	return wire.AppendBytes(wire.AppendInt(wire.AppendUint(dst, g.Version), g.Room), g.Runs)
}

func readGrant(data []byte) Grant {
	r := wire.NewReader(data)
	return Grant{r.Uint(), r.Int(), r.Bytes()}
}

// LockStep returns the step that grants a claim on the keys of ops.
func LockStep(c Claim, ops []kv.Op) []byte {
	dst := wire.AppendUint(c.append(append(make([]byte, 0, 32+kv.Size(ops)), stepLock)), uint64(len(ops)))
	for i := range ops {
		dst = wire.AppendBytes(append(dst, byte(ops[i].Space)), ops[i].Key)
	}
	return dst
}

func appendLock(dst []byte, c Claim, keys []Key) []byte {
	return append(dst, LockStep(c, lockOps(keys))...)
}

func lockOps(keys []Key) []kv.Op {
	ops := make([]kv.Op, len(keys))
	for i, key := range keys {
		ops[i] = kv.Op{Kind: kv.Lock, Space: key.Space, Key: []byte(key.Name)}
	}
	return ops
}

func readKeys(r *wire.Reader) (keys []Key) {
	for n := r.Uint(); n > 0 && r.Err() == nil; n-- {
		keys = append(keys, Key{kv.Space(r.Byte()), string(r.Bytes())})
	}
	return keys
}

// UnlockStep returns the step that releases a lock.
func UnlockStep(id ID) []byte {
	return wire.AppendFixed(append(make([]byte, 0, 9), stepUnlock), uint64(id))
}

func appendDecision(dst []byte, d *Decision) []byte {
	dst = wire.AppendUint(wire.AppendFixed(append(dst, stepDecide), uint64(d.ID)), uint64(len(d.Parts)))
	for _, p := range d.Parts {
		dst = wire.AppendBytes(wire.AppendUint(dst, uint64(p.Segment)), p.Changes)
	}
	return dst
}

func readDecision(r *wire.Reader) *Decision {
	d := &Decision{ID: ID(r.Fixed())}
	for n := r.Uint(); n > 0 && r.Err() == nil; n-- {
		d.Parts = append(d.Parts, Part{Segment: r.Index(), Changes: keep(r.Bytes())})
	}
	return d
}
