package redis

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/frontend/resp"
)

// refusal is an error reply, word for word. Clients match many of these texts, so
// they are Valkey's wherever it has one.
type refusal string

func (r refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

const (
	errSyntax     = refusal("ERR syntax error")
	errNotInteger = refusal("ERR value is not an integer or out of range")
	errNoSuchKey  = refusal("ERR no such key")
	errNoSuchDB   = refusal("ERR DB index is out of range")
	errCrossSlot  = refusal("CROSSSLOT Keys in request don't hash to the same slot")
	errNoAuth     = refusal("NOAUTH Authentication required.")
	errNoCluster  = refusal("ERR This instance has cluster support disabled")
	errFull       = refusal("OOM command not allowed when used memory > 'maxmemory'. (not applied)")
)

var (
	errHTTP            = errors.New("an HTTP request")
	errKeyTooLarge     = kv.NotApplied(kv.ErrKeyTooLarge)
	errArgTooLarge     = kv.NotApplied(kv.ErrValueTooLarge)
	errCommandTooLarge = kv.NotApplied(errors.New("one command is limited to 128 MiB and 1,048,576 arguments"))
	errReplyTooLarge   = kv.NotApplied(errors.New("the reply would be larger than 128 MiB"))
)

func errArity(command string) error {
	return refusef("ERR wrong number of arguments for '%s' command", command)
}

func abortedBy(err error) error {
	return refusal("EXECABORT Transaction discarded because of: " + strings.TrimPrefix(err.Error(), "ERR "))
}

// excerpt returns as much of a client's word as an error repeats.
func excerpt(word []byte) []byte { return word[:min(len(word), maxExcerpt)] }

const maxExcerpt = 128

// refusalFor words the refusal of a single operation.
func refusalFor(code kv.Code) error {
	switch code {
	case kv.ErrNotInteger:
		return errNotInteger
	case kv.ErrNotFloat:
		return refusal("ERR value is not a valid float")
	case kv.ErrOverflow:
		return refusal("ERR increment or decrement would overflow")
	case kv.ErrNotFinite:
		return refusal("ERR increment would produce NaN or Infinity")
	case kv.ErrValueTooLarge:
		return refusal("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	}
	return kv.NotApplied(code)
}

// writeError replies with err. The grid's errors get the plain code ERR even when
// nothing was applied: on TRYAGAIN or CLUSTERDOWN some clients send a whole
// pipeline again, including the commands that did apply.
func writeError(w *resp.Writer, err error) {
	switch text, worded := errors.AsType[refusal](err); {
	case worded:
		w.Error(string(text))
	case errors.Is(err, kv.ErrFull) && errors.Is(err, kv.ErrNotApplied):
		w.Error(string(errFull))
	default:
		w.Error("ERR " + err.Error())
	}
}
