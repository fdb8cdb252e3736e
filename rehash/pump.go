package rehash

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// Pump offers segments and makes chunks, as far as the window allows. It takes one
// turn for each receiver, so that calls do not wait long for it, and reports
// whether it has more to do at once.
func (p *Pusher) Pump() (more bool) {
	if !p.Busy() {
		return false
	}
	p.refill()
	receivers := 0
	for _, o := range p.outlets {
		receivers += min(len(o.active), 1)
	}
	share := max(p.limits.Window/max(receivers, 1), 3*p.limits.Turn)
	for _, o := range p.outlets {
		o.window = min(p.host.Window(o.to), share)
		more = p.pump(o) || more
		p.shareDelivered(o)
	}
	return more
}

func (p *Pusher) pump(o *outlet) (more bool) {
	defer p.offer(o)
	for read := 0; read < p.limits.Turn; {
		backlog, stuck := p.host.Backlog(o.to)
		if stuck {
			return false
		}
		h := p.next(o)
		// Records that keep the window full still leave the pages a turn for each window of them.
		if h == nil || backlog >= o.window && o.sinceChunk <= o.window {
			return false
		}
		read += p.chunk(h)
	}
	return true
}

// offer keeps enough segments on offer that the window stays full while answers travel.
func (p *Pusher) offer(o *outlet) {
	o.active = slices.DeleteFunc(o.active, func(h *push) bool { return h.phase >= pushComplete })
	if _, stuck := p.host.Backlog(o.to); stuck || p.host.Now() < o.pausedUntil {
		return
	}
	var ahead int64
	for _, h := range o.active {
		ahead += h.size
	}
	for _, queue := range [...]*[]*push{&o.urgent, &o.waiting} {
		for len(*queue) > 0 && (len(o.active) < fewOffers || len(o.active) < maxOffers && ahead < 2*int64(o.window)) {
			h := (*queue)[0]
			if (*queue)[0], *queue = nil, (*queue)[1:]; h.phase == pushVoid {
				continue
			}
			p.attempts++
			h.phase, h.attempt, h.size = pushOffered, p.attempts, h.replica.Bytes()
			o.active, ahead = append(o.active, h), ahead+h.size
			p.stream(h, wire.Message{Verb: wire.Offer, Number: h.attempt, Body: wire.AppendInt(nil, h.size)}, nil)
		}
	}
}

// next picks the push to advance. One that slows writes goes first, at any rate.
func (p *Pusher) next(o *outlet) (oldest *push) {
	for _, h := range o.active {
		switch {
		case h.phase != pushStreaming:
		case h.outrun && h.replica.ReadAhead(h.cursor):
			return h
		case oldest == nil && (p.limits.Rate == 0 || p.allowance > 0) && h.replica.ReadAhead(h.cursor):
			oldest = h
		}
	}
	return oldest
}

// refill adds to the allowance what the rate has earned, up to a tenth of a second's.
func (p *Pusher) refill() {
	now := p.host.Now()
	if earned := int64((now - p.refilled).Seconds() * float64(p.limits.Rate)); earned > 0 {
		p.allowance, p.refilled = min(p.allowance+earned, p.limits.Rate/int64(time.Second/burst)+1), now
	}
}

const burst = 100 * time.Millisecond

// chunk sends the next pages of h, and returns how many bytes it read.
func (p *Pusher) chunk(h *push) (read int) {
	verb, sent := wire.Chunk, 0
	if h.have != nil {
		verb = wire.Delta
	}
	p.stream(h, wire.Message{Verb: verb}, func(dst []byte) ([]byte, uint64) {
		start := len(dst)
		if h.have == nil {
			dst, h.cursor = h.replica.Export(dst, h.cursor, p.limits.Chunk)
			read = len(dst) - start
		} else {
			dst, read = h.appendDelta(dst, p.limits.Chunk)
		}
		sent = len(dst) - start
		return dst, uint64(h.cursor)
	})
	h.outlet.backlog += sent
	h.outlet.sinceChunk = 0
	p.allowance -= int64(sent)
	p.bytesTotal += int64(sent)
	h.outlet.progress.BytesSent += int64(sent)
	if h.cursor == kv.End {
		h.phase, h.have = pushComplete, nil
		h.outlet.progress.SegmentsDone++
		p.stream(h, wire.Message{Verb: wire.Complete}, func(dst []byte) ([]byte, uint64) {
			return h.replica.AppendLedger(dst), h.replica.Seq()
		})
	}
	return read
}

func (p *Pusher) stream(h *push, m wire.Message, fill wire.Filler) {
	m.Segment, m.Epoch = h.segment, h.epoch
	h.outlet.backlog += len(m.Body)
	p.host.Stream(h.outlet.to, m, fill)
}
