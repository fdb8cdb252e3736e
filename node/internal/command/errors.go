package command

import (
	"errors"
	"fmt"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
)

// Refusal is an error reply, word for word. Clients match many of these texts, so
// they are Valkey's wherever it has one.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refusef returns a formatted Refusal.
func Refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Refusals that a front end gives too.
const (
	ErrSyntax    = Refusal("ERR syntax error")
	ErrCrossSlot = Refusal("CROSSSLOT Keys in request don't hash to the same slot")
)

const (
	errNotInteger = Refusal("ERR value is not an integer or out of range")
	errNoSuchKey  = Refusal("ERR no such key")
	errNoSuchDB   = Refusal("ERR DB index is out of range")
	errFull       = Refusal("OOM command not allowed when used memory > 'maxmemory'. (not applied)")
	errDiskFull   = Refusal("OOM command not allowed when the disk of an owner of the key is full. (not applied)")
)

// ErrReplyTooLarge ends a command whose reply would pass kv.MaxCallSize.
var ErrReplyTooLarge = kv.NotApplied(errors.New("the reply would be larger than 128 MiB"))

func errArity(command string) error {
	return Refusef("ERR wrong number of arguments for '%s' command", command)
}

// Excerpt returns as much of a client's word as an error repeats.
func Excerpt(word []byte) []byte { return word[:min(len(word), maxExcerpt)] }

const maxExcerpt = 128

// refusalFor words the refusal of a single operation.
func refusalFor(code kv.Code) error {
	switch code {
	case kv.ErrNotInteger:
		return errNotInteger
	case kv.ErrWrongType:
		return Refusal("WRONGTYPE Operation against a key holding the wrong kind of value")
	case kv.ErrNotFloat:
		return Refusal("ERR value is not a valid float")
	case kv.ErrOverflow:
		return Refusal("ERR increment or decrement would overflow")
	case kv.ErrNotFinite:
		return Refusal("ERR increment would produce NaN or Infinity")
	case kv.ErrValueTooLarge:
		return Refusal("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	}
	return kv.NotApplied(code)
}

// Failure returns the reply for err. The grid's errors get the plain code ERR even when
// nothing was applied: on TRYAGAIN or CLUSTERDOWN some clients send a whole
// pipeline again, including the commands that did apply.
func Failure(err error) reply.Value {
	switch text, worded := errors.AsType[Refusal](err); {
	case worded:
		return reply.Error(string(text))
	case errors.Is(err, kv.ErrDiskFull) && errors.Is(err, kv.ErrNotApplied):
		return reply.Error(string(errDiskFull))
	case errors.Is(err, kv.ErrFull) && errors.Is(err, kv.ErrNotApplied):
		return reply.Error(string(errFull))
	default:
		return reply.Error("ERR " + err.Error())
	}
}
