package client

import (
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Op is an operation on one key, or a [Command], for [Keyspace.Run], [Keyspace.Batch] and
// [Keyspace.Atomic]. It refers to its value's bytes and does not copy them.
type Op struct {
	kind      kv.Kind
	condition kv.Condition
	// fault is set by an option that was given a bad argument.
	fault   kv.Code
	key     string
	value   []byte
	version uint64
	number  int64
	expiry  kv.Expiry
}

// Get reads a key. It fails with [ErrNotFound].
func Get(key string) Op { return Op{kind: kv.Get, key: key} }

// GetAtMost is [Get], but fails with [ErrCallTooLarge] rather than fetch a value
// of more than size bytes, which must be positive.
func GetAtMost(key string, size int) Op {
	op := Op{kind: kv.Get, key: key, number: int64(size)}
	if size <= 0 {
		op.fault = ErrInvalid
	}
	return op
}

// Put stores a value. The key loses its deadline unless an option gives it one.
func Put(key string, value []byte, options ...Option) Op {
	return Op{kind: kv.Put, key: key, value: value}.with(options)
}

// Delete removes a key. It is no error if there is none.
func Delete(key string, options ...Option) Op {
	return Op{kind: kv.Delete, key: key}.with(options)
}

// Increment adds delta to a decimal integer, counting from 0 for an absent key.
// The key keeps its deadline unless an option gives it another. It fails with
// [ErrNotInteger] or [ErrOverflow].
func Increment(key string, delta int64, options ...Option) Op {
	return Op{kind: kv.Increment, key: key, number: delta}.with(options)
}

// Expire makes a key expire after ttl. It fails with [ErrNotFound], and with
// [ErrBadExpiry] unless ttl is positive: zero could mean "now" or "never".
func Expire(key string, ttl time.Duration, options ...Option) Op {
	op := TTL(ttl)(Op{kind: kv.Expire, key: key})
	if ttl == 0 {
		op.fault = ErrBadExpiry
	}
	return op.with(options)
}

// Persist removes a key's deadline. It fails with [ErrNotFound].
func Persist(key string, options ...Option) Op {
	return Op{kind: kv.Expire, key: key}.with(options)
}

// Check changes nothing, and fails with [ErrVersionMismatch] unless the key has
// this version. An absent key has version 0. It guards a [Keyspace.Atomic].
func Check(key string, version uint64) Op {
	return IfVersion(version)(Op{kind: kv.Check, key: key})
}

// Option sets a write's deadline or condition.
type Option func(Op) Op

// TTL makes the key expire this long after the write, rounded up to a millisecond.
// Zero is the same as no option; a negative TTL fails with [ErrBadExpiry].
func TTL(ttl time.Duration) Option {
	return func(op Op) Op {
		switch {
		case ttl < 0:
			op.fault = ErrBadExpiry
		case ttl > 0:
			op.expiry = kv.Expiry{Mode: kv.After, Millis: (ttl - 1).Milliseconds() + 1}
		}
		return op
	}
}

// ExpiresAt makes the key expire at t, by the clock of the segment's head. The
// zero time is the same as no option, and a time that has passed removes the key.
func ExpiresAt(t time.Time) Option {
	return func(op Op) Op {
		if !t.IsZero() {
			op.expiry = kv.Expiry{Mode: kv.At, Millis: t.UnixMilli()}
		}
		return op
	}
}

// KeepTTL leaves the key's deadline as it is.
func KeepTTL() Option {
	return func(op Op) Op {
		op.expiry = kv.Expiry{Mode: kv.Keep}
		return op
	}
}

// IfAbsent makes a write fail with [ErrExists] if the key exists.
func IfAbsent() Option {
	return func(op Op) Op {
		op.condition |= kv.IfAbsent
		return op
	}
}

// IfVersion makes a write fail with [ErrVersionMismatch] unless the key has this
// version. An absent key has version 0.
func IfVersion(version uint64) Option {
	return func(op Op) Op {
		op.condition, op.version = op.condition|kv.IfVersion, version
		return op
	}
}

func (op Op) with(options []Option) Op {
	for _, option := range options {
		op = option(op)
	}
	return op
}

// lower returns op in the grid's vocabulary. Key holds the bytes of op.key.
func (op *Op) lower(key []byte) kv.Op {
	return kv.Op{
		Kind: op.kind, If: op.condition, Key: key, Value: op.value,
		Version: op.version, Number: op.number, Expiry: op.expiry,
	}
}

// Entry is a key with what the grid keeps about it.
type Entry struct {
	Key string
	// Value belongs to the caller. It may share an allocation with the values of
	// concurrent calls, so clone a small one that is to be kept for long.
	Value []byte
	// Version rises with every change and never goes back, even after a delete.
	Version uint64
	// Deadline is when the key expires, or the zero time if it does not.
	Deadline time.Time
}

func deadlineAt(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// Result is the outcome of an [Op].
type Result struct {
	// Entry is the key after the operation, even one whose condition failed. Only
	// a [Get] has the Value.
	Entry
	// Found says that the key existed before the operation.
	Found bool
	// Sum is the value after an [Increment].
	Sum int64
	Err error
}

// outcome interprets a call that held op alone.
func (op *Op) outcome(call *kv.Call) Result {
	if call.Err != nil {
		return op.failure(call.Err)
	}
	return op.result(&call.Results[0])
}

func (op *Op) failure(err error) Result { return Result{Entry: Entry{Key: op.key}, Err: err} }

func (op *Op) result(r *kv.Result) Result {
	result := Result{
		Entry: Entry{Key: op.key, Value: r.Value, Version: r.Version, Deadline: deadlineAt(r.Deadline)},
		Found: r.Found, Sum: r.Number,
	}
	switch {
	case op.kind.IsCommand():
		return op.commandResult(result)
	case r.Code != kv.OK:
		result.Err = kv.NotApplied(r.Code)
	case r.Applied:
	case op.condition&kv.IfAbsent != 0 && r.Found:
		result.Err = errExists
	case op.condition&kv.IfVersion != 0 && r.Version != op.version:
		result.Err = errVersionMismatch
	case !r.Found && op.kind != kv.Delete:
		result.Err = errNotFound
	}
	return result
}
