package chain

import (
	"errors"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/protocol/txn"
)

// errMisfit makes a record unreadable. The copy is not what the head took it for, and
// would differ from the others for good if it went on.
var errMisfit = errors.New("a splice does not fit its entry")

// fits reports whether the splices among changes, which another member has worked out,
// can be applied. The changes' pages must be at hand.
func (r *Replica) fits(changes []kv.Change) bool {
	if !slices.ContainsFunc(changes, func(c kv.Change) bool { return c.Spliced }) {
		return true
	}
	changed := make(map[txn.Key]bool, len(changes))
	for _, c := range changes {
		key := txn.Key{Space: c.Space, Name: string(c.Key)}
		if c.Spliced {
			e, found := r.Peek(c.Space, c.Key)
			// A call leaves a key's last state only, so no splice follows another change.
			if _, _, fits := kv.Splices(c.Value).Fit(len(e.Value)); !found || !fits || changed[key] {
				return false
			}
		}
		changed[key] = true
	}
	return true
}
