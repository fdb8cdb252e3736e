package notice

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
)

// A round makes watermarks. It notes each watcher's latest stamp, and then does for every
// segment what a read would: it makes sure that this member is still the head, and waits
// for the records so far. One round serves all feeds.

// roundGap is the least time from one round to the next.
const roundGap = 20 * time.Millisecond

type round struct {
	// wanted says that a stamp has come since the last one began.
	wanted, running bool
	nextAt          time.Duration
	awaited         []awaited
}

// awaited is a segment that a round waits for. Until it has vouched, seq is how far it had
// come when the round took it up.
type awaited struct {
	copy    *chain.Replica
	seq     uint64
	vouched bool
}

func (o *round) include(r *chain.Replica) {
	if o.running {
		o.awaited = append(o.awaited, awaited{copy: r, seq: r.Seq()})
	}
}

// advanceRound follows the release of all that may be seen.
func (fs *Feeds) advanceRound() {
	o := &fs.round
	if !o.running && !fs.beginRound() {
		return
	}
	for i := range o.awaited {
		if a := &o.awaited[i]; !a.vouched && fs.leads(a.copy) {
			if seq, ok := a.copy.Vouch(a.seq); ok {
				a.seq, a.vouched = seq, true
			}
		}
	}
	o.awaited = slices.DeleteFunc(o.awaited, func(a awaited) bool {
		return !fs.leads(a.copy) || a.vouched && a.copy.Shown(a.seq)
	})
	if o.running = len(o.awaited) > 0; o.running {
		return
	}
	for _, f := range fs.all {
		if f.vouching > f.vouched {
			f.vouched = f.vouching
			fs.tell(f, &wire.Notice{Kind: wire.NoticeWatermark, Stamp: f.vouched})
		}
	}
}

func (fs *Feeds) beginRound() (begun bool) {
	o := &fs.round
	if !o.wanted || fs.host.Now() < o.nextAt {
		return false
	}
	o.wanted, o.running, o.nextAt = false, true, fs.host.Now()+roundGap
	for _, f := range fs.all {
		f.vouching = f.stamp
	}
	for i := range fs.segments {
		if r := fs.segments[i].copy; r != nil {
			o.include(r)
		}
	}
	return true
}

func (fs *Feeds) leads(r *chain.Replica) bool { return fs.segments[r.Segment()].copy == r }
