package rehash

import (
	"fmt"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// A member fills fewStages segments at once, from all pushers, or up to maxStages while
// they are together no larger than twice the largest window.
const fewStages, maxStages = 48, 512

// Receiver stages the segments that are pushed to a member.
type Receiver struct {
	host   Host
	limits Limits
	stages map[int]*stage
	// offered stages wait for their turn, filling ones have it, and fenced ones wait
	// for a fence to be durable.
	offered, filling, fenced []*stage
	// delayed stages have messages waiting, of so many bytes in all.
	delayed      []*stage
	bytesWaiting int64
	bytesTotal   int64
}

type stagePhase uint8

const (
	stageOffered stagePhase = iota
	stageListing
	stageFilling
	stageComplete
	stageVoid
)

// stage is the receiving end of a push.
type stage struct {
	pusher, head ring.ID
	segment      int
	epoch        uint64
	attempt      uint64
	size         int64

	phase   stagePhase
	replica Sink
	cursor  kv.Position
	fence   uint64
	// waiting messages have come, but the first of them needs cold pages.
	waiting []wire.Message

	// old is an earlier copy. have lists its entries before listed.
	old    Source
	have   []oldEntry
	listed kv.Position
}

// NewReceiver returns a receiver with nothing staged.
func NewReceiver(host Host, limits Limits) *Receiver {
	return &Receiver{host: host, limits: limits, stages: map[int]*stage{}}
}

// Reconcile voids a segment's stage if its epoch has passed. A complete copy is the
// member's by then, and is not the receiver's to drop.
func (r *Receiver) Reconcile(segment int) {
	g := &r.host.State().Segments[segment]
	if t := r.stages[segment]; t != nil && (t.epoch != g.Epoch || !g.Target.Has(r.host.ID())) {
		r.void(t)
	}
}

func (r *Receiver) void(t *stage) {
	if t.replica != nil && t.phase < stageComplete {
		t.replica.Drop()
	}
	t.phase, t.replica, t.old, t.have = stageVoid, nil, nil, nil
	delete(r.stages, t.segment)
}

// Receive takes a message from a pusher, at the segment's present epoch.
func (r *Receiver) Receive(from ring.ID, m wire.Message) error {
	if m.Verb == wire.Offer {
		return r.offer(from, m)
	}
	t := r.stages[m.Segment]
	if t == nil || t.pusher != from || t.phase < stageFilling {
		return nil
	}
	if len(t.waiting) > 0 || !t.prepare([]wire.Message{m}) {
		r.delay(t, m)
		return nil
	}
	return r.take(t, m)
}

func (r *Receiver) take(t *stage, m wire.Message) error {
	advance := r.fill
	if t.phase == stageComplete {
		advance = r.follow
	}
	err := advance(t, m)
	if err != nil {
		r.refuse(t, fmt.Sprintf("the push could not be read: %v", err))
	}
	return err
}

func (r *Receiver) offer(from ring.ID, m wire.Message) error {
	g, body := &r.host.State().Segments[m.Segment], wire.NewReader(m.Body)
	size := body.Int()
	if body.Err() != nil || from != g.Chain.Last() || !g.Gains().Has(r.host.ID()) {
		return wire.ErrMalformed
	}
	if t := r.stages[m.Segment]; t != nil {
		r.void(t)
	}
	t := &stage{pusher: from, head: g.Chain.Head(), segment: m.Segment, epoch: m.Epoch, attempt: m.Number, size: size}
	r.stages[m.Segment], r.offered = t, append(r.offered, t)
	return nil
}

// fill takes a message for a stage that lacks pages.
func (r *Receiver) fill(t *stage, m wire.Message) error {
	next := kv.Position(m.Number)
	switch {
	case m.Verb == wire.Overtake:
		return nil // The fence's other copy is yet to come.
	case m.Verb == wire.Forward:
		return t.replica.Preview(m.Number, m.Body, t.cursor)
	case m.Verb == wire.Complete && t.cursor == kv.End:
		if err := t.replica.Complete(m.Number, m.Body); err != nil {
			return err
		}
		t.phase, t.old, t.have = stageComplete, nil, nil
		r.send(t.head, t, wire.Ready, 0, nil)
		return nil
	case m.Verb == wire.Complete, next <= t.cursor, next > kv.End:
		return wire.ErrMalformed
	}
	r.bytesTotal += int64(len(m.Body))
	defer func() { t.cursor = next }()
	if m.Verb == wire.Delta {
		return t.applyDelta(m.Body)
	}
	return t.replica.Import(m.Body, m.Buffer)
}

// follow takes a message for a complete stage, which can only be a record.
func (r *Receiver) follow(t *stage, m wire.Message) error {
	switch {
	case m.Verb != wire.Forward && m.Verb != wire.Overtake:
		return wire.ErrMalformed
	case m.Verb == wire.Overtake && m.Number != t.replica.Seq()+1, m.Verb == wire.Forward && m.Number <= t.fence:
		return nil // The fence's other copy is yet to come, or has come.
	}
	marks, err := t.replica.Follow(m.Number, m.Body)
	if err == nil && marks&wire.MarkFence != 0 {
		t.fence, r.fenced = m.Number, append(r.fenced, t)
	}
	return err
}

// Pump answers offers and confirms fences. It reports whether it has left work for
// another call, so that calls do not wait long for it.
func (r *Receiver) Pump() (more bool) {
	more = r.takeWaiting()
	r.fenced = slices.DeleteFunc(r.fenced, func(t *stage) bool {
		if t.phase == stageComplete && t.replica.Committed() >= t.fence {
			r.send(t.head, t, wire.Confirm, t.fence, nil)
			return true
		}
		return t.phase == stageVoid
	})
	r.filling = slices.DeleteFunc(r.filling, func(t *stage) bool { return t.phase >= stageComplete })
	for len(r.offered) > 0 && r.mayAdmit() {
		t := r.offered[0]
		if r.offered[0], r.offered = nil, r.offered[1:]; t.phase == stageOffered {
			r.admit(t)
		}
	}
	r.giveUpIfExhausted()
	budget := r.limits.Turn
	for _, t := range r.filling {
		for t.phase == stageListing && budget > 0 && (t.listed == kv.End || t.old.ReadAhead(t.listed)) {
			budget -= r.list(t)
		}
	}
	return more || budget <= 0
}

func (r *Receiver) mayAdmit() bool {
	var size int64
	for _, t := range r.filling {
		size += t.size
	}
	return len(r.filling) < fewStages || len(r.filling) < maxStages && size < 2*int64(r.limits.Window)
}

// admit starts filling t, if there is room for it.
func (r *Receiver) admit(t *stage) {
	if !r.makeRoom(t) {
		r.refuseForRoom(t)
		return
	}
	t.phase, t.replica, t.listed = stageListing, r.host.Stage(t.segment), kv.End
	generation := r.host.State().Segments[t.segment].Generation
	if old := r.host.Source(t.segment); old != nil && old.Generation() == generation && old.Len() <= maxFingerprints {
		t.old, t.listed = old, 0
	}
	r.filling = append(r.filling, t)
}

// list tells the pusher of more of the old copy and, when there is no more, accepts.
func (r *Receiver) list(t *stage) (read int) {
	if t.listed == kv.End {
		t.phase = stageFilling
		r.send(t.pusher, t, wire.Accept, t.attempt, nil)
		return 0
	}
	have, read := t.appendHave(nil, r.limits.Chunk)
	if len(have) > 0 {
		r.send(t.pusher, t, wire.Have, t.attempt, have)
	}
	return read
}

func (r *Receiver) refuse(t *stage, reason string) {
	r.send(t.pusher, t, wire.Refuse, t.attempt, []byte(reason))
	r.void(t)
}

func (r *Receiver) send(to ring.ID, t *stage, verb wire.Verb, number uint64, body []byte) {
	r.host.Send(to, wire.Message{Verb: verb, Segment: t.segment, Epoch: t.epoch, Number: number, Body: body})
}

// Pending reports whether there are offers to answer or fences to confirm.
func (r *Receiver) Pending() bool { return len(r.offered)+len(r.fenced) > 0 }

// BytesReceived returns the bytes of all chunks received so far.
func (r *Receiver) BytesReceived() int64 { return r.bytesTotal }
