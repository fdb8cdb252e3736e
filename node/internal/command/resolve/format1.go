package resolve

import "github.com/pushgrid/pushgrid/bus/kv"

// toFormat1 takes out of results all that format 1 cannot say. It refuses only a
// Dump, which has changed nothing.
func (e *Resolver) toFormat1(results []kv.Result) kv.Code {
	for i := range results {
		r := &results[i]
		if !r.Expand(&e.arena) {
			return kv.ErrInvalid
		}
		if r.Type = kv.String; r.Code > kv.ErrBusy {
			r.Code = kv.ErrInvalid
		}
		for j := range r.Entries {
			entry := &r.Entries[j]
			if entry.Type != kv.String && entry.Value != nil {
				return kv.ErrInvalid
			}
			entry.Traits = kv.Traits{}
		}
	}
	return kv.OK
}
