package linearize

import (
	"strconv"

	"github.com/anishathalye/porcupine"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// register is one key, as the calls so far have left it.
type register struct {
	// value is empty if the key is absent. One that is expiring may go at any moment,
	// since clocks disagree, but never comes back.
	value    string
	expiring bool
	// version is the highest that has been seen.
	version uint64
}

func registerModel(evictable bool) porcupine.Model {
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{register{}} },
		Step: func(state, input, _ any) (next []any) {
			r, c := state.(register), input.(*Call)
			gone := register{version: r.version}
			if c == nil { // LOST
				return []any{gone}
			}
			if after, ok := r.step(c); ok {
				next = append(next, after)
			}
			if after, ok := gone.step(c); ok && r.value != "" && (r.expiring || evictable) {
				next = append(next, after)
			}
			if c.Unknown {
				next = append(next, r)
			}
			return next
		},
	}
	return model.ToModel()
}

// step applies c, and reports whether that explains its result.
func (r register) step(c *Call) (register, bool) {
	op, found := c.Op, r.value != ""
	next, applied := r, false
	switch {
	case op.Kind == kv.Get, op.If == kv.IfAbsent && found, op.If == kv.IfValue && r.value != string(op.Expect):
	case op.Kind == kv.Put:
		next.value, next.expiring, applied = string(op.Value), op.Expiry.Mode == kv.After, true
	case op.Kind == kv.Delete:
		next.value, next.expiring, applied = "", false, found
	case op.Kind == kv.Increment:
		n, _ := strconv.ParseInt(r.value, 10, 64) // An absent key counts from 0.
		next.value, applied = strconv.FormatInt(n+op.Number, 10), true
	}
	if c.Unknown {
		return next, true
	}
	got := c.Result
	ok, newer := got.Applied == applied, true
	switch {
	case op.Kind == kv.Get:
		ok, newer = ok && string(got.Value) == r.value, !found || got.Version >= r.version
	case op.Kind == kv.Increment:
		ok, newer = ok && strconv.FormatInt(got.Number, 10) == next.value, got.Version > r.version
	case op.Kind == kv.Put && applied:
		newer = got.Version > r.version
	}
	next.version = max(r.version, got.Version)
	return next, ok && (c.Partial || got.Found == found && newer)
}
