// Package relay takes published messages to the members that have subscribers for them.
//
// Every member knows how many subscribers each topic has on each other. So it counts a
// message's receivers by itself, and sends the message only where it is wanted. Counts and
// messages share one lane to each peer, which keeps their order and loses none while both live.
//
// A [Relay] is a state machine, apart from the one that holds the keys and with lanes of its own.
package relay

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/node/internal/protocol/link"
	"github.com/pushgrid/pushgrid/ring"
)

// The verbs on a relay's lanes.
const (
	// published has a topic.Message in Body.
	published wire.Verb = iota + 128
	// counted says that the sender has Number subscribers of a topic. Body has its kind and name.
	counted
	// asked follows the sender's counts so far, and asks to be answered with its Number.
	asked
	answered
	// configured has a setting, with its version in Number.
	configured
)

// MaxBacklog is how many bytes may wait for a peer before its publishers have to.
const MaxBacklog = 8 << 20

// Relay is one member's part in Pub/Sub. The zero value is no member yet.
type Relay struct {
	self  ring.ID
	links *link.Links
	now   time.Duration
	peers []*peer
	// informed says that this incarnation has had the counts of all who were there before it.
	// Later members need no waiting for, since they confirm no subscription without its answer.
	informed  bool
	audiences audiences
	// round is the number of the latest Ask.
	round   uint64
	setting setting

	receivers []*peer
	body      []byte
}

type peer struct {
	id ring.ID
	// introduced says that it has sent the counts that it had when it heard of this member.
	introduced bool
	// answered is the last round that it has answered.
	answered uint64
}

// SetMembers follows the log. Unless self is among the members, nothing can be published.
// It reports whether the incarnation that this member had so far has ended. The others have
// then stopped sending to it, so its subscribers may have missed messages, and are forgotten.
func (r *Relay) SetMembers(self ring.ID, members []ring.ID) (ended bool) {
	live := slices.Contains(members, self)
	if ended = r.links != nil && (self != r.self || !live); ended {
		*r = Relay{now: r.now, round: r.round, setting: r.setting}
	}
	if !live {
		return ended
	}
	if r.links == nil {
		r.self, r.links = self, link.New(self)
		r.links.Advance(r.now)
	}
	others := slices.DeleteFunc(slices.Clone(members), func(id ring.ID) bool { return id == self })
	r.links.SetPeers(others)
	r.peers = slices.DeleteFunc(r.peers, func(p *peer) bool {
		gone := !slices.Contains(others, p.id)
		if gone {
			r.audiences.forget(p.id)
		}
		return gone
	})
	for _, id := range others {
		if r.peer(id) == nil {
			r.meet(id)
		}
	}
	return ended
}

func (r *Relay) peer(id ring.ID) *peer {
	if i := slices.IndexFunc(r.peers, func(p *peer) bool { return p.id == id }); i >= 0 {
		return r.peers[i]
	}
	return nil
}

func (r *Relay) meet(id ring.ID) {
	p := &peer{id: id}
	r.peers = append(r.peers, p)
	for _, named := range r.audiences.byName {
		for _, name := range slices.Sorted(maps.Keys(named)) {
			if a := named[name]; a.Own > 0 {
				r.send(p, countOf(a.Topic, a.Own))
			}
		}
	}
	r.send(p, r.setting.message())
	r.send(p, wire.Message{Verb: asked, Number: r.round})
}

func (r *Relay) send(p *peer, m wire.Message) { r.links.Send(p.id, wire.Control, m, nil) }

func (r *Relay) sendAll(m wire.Message) {
	for _, p := range r.peers {
		r.send(p, m)
	}
}

func countOf(t topic.Topic, count int) wire.Message {
	return wire.Message{Verb: counted, Number: uint64(count), Body: append([]byte{byte(t.Kind)}, t.Name...)}
}

// Informed reports whether the relay knows of every subscription that has been confirmed.
func (r *Relay) Informed() bool {
	if !r.informed && r.links != nil {
		r.informed = !slices.ContainsFunc(r.peers, func(p *peer) bool { return !p.introduced })
	}
	return r.informed
}

// SetCount says how many subscribers a topic has on this member. Those that are leaving
// do not count, but the messages that arrive are still delivered.
func (r *Relay) SetCount(t topic.Topic, count, leaving int) {
	if count != r.Audience(t).Own {
		r.sendAll(countOf(t, count))
	}
	r.audiences.setOwn(t, count, leaving)
}

// Ask begins a round. Once that is Answered, every member has the counts so far, and all
// that they published before they had them has been received.
func (r *Relay) Ask() (round uint64) {
	r.round++
	r.sendAll(wire.Message{Verb: asked, Number: r.round})
	return r.round
}

// Answered reports whether a round has ended.
func (r *Relay) Answered(round uint64) bool {
	return r.links != nil && !slices.ContainsFunc(r.peers, func(p *peer) bool { return p.answered < round })
}

// Audiences returns those of a kind, in no order. They are not to be changed or kept.
func (r *Relay) Audiences(kind topic.Kind) iter.Seq[*Audience] {
	return maps.Values(r.audiences.byName[kind])
}

// Audience returns that of a topic.
func (r *Relay) Audience(t topic.Topic) Audience {
	if a := r.audiences.byName[t.Kind][t.Name]; a != nil {
		return *a
	}
	return Audience{Topic: t}
}

// Delivery is a message for this member's subscribers of a topic.
type Delivery struct {
	Topic topic.Topic
	topic.Message
}

// Match counts the receivers of m in the whole grid, and appends its deliveries to own.
func (r *Relay) Match(m topic.Message, own []Delivery) (count int, _ []Delivery) {
	r.receivers = r.receivers[:0]
	for a := range r.audiences.of(m) {
		if count += a.Total; a.Own+a.leaving > 0 {
			own = append(own, Delivery{a.Topic, m})
		}
		for _, s := range a.others {
			if !slices.Contains(r.receivers, s.peer) {
				r.receivers = append(r.receivers, s.peer)
			}
		}
	}
	return count, own
}

// Publish is like Match, and also sends m to the other members that want it. It does
// nothing and reports false if the publisher has to wait. It keeps none of the bytes of m.
func (r *Relay) Publish(m topic.Message, own []Delivery) (count int, _ []Delivery, ok bool) {
	count, all := r.Match(m, own)
	if !r.Informed() || slices.ContainsFunc(r.receivers, func(p *peer) bool { return r.backlog(p) >= MaxBacklog }) {
		return 0, own, false
	}
	if len(r.receivers) == 0 {
		return count, all, true
	}
	body := m.Append(r.body[:0])
	if len(body) <= wire.FrameSize { // A lane keeps a longer one.
		r.body = body
	} else {
		r.body = nil
	}
	for _, p := range r.receivers {
		r.send(p, wire.Message{Verb: published, Body: body})
	}
	return count, all, true
}

func (r *Relay) backlog(p *peer) int {
	bytes, _ := r.links.Backlog(p.id, wire.Control)
	return bytes
}

// Idle reports whether the peers have acknowledged all that they were sent.
func (r *Relay) Idle() bool {
	return !slices.ContainsFunc(r.peers, func(p *peer) bool { return r.backlog(p) > 0 })
}

// Receive takes a frame from a peer, and appends the deliveries that it brings to own.
// They have the frame's bytes.
func (r *Relay) Receive(frame []byte, own []Delivery) (_ []Delivery, err error) {
	if r.links == nil {
		return own, nil
	}
	wellFormed := true
	err = r.links.Receive(frame, func(from ring.ID, m wire.Message) {
		body := wire.NewReader(m.Body)
		if m.Verb != published {
			wellFormed = r.note(r.peer(from), m) && wellFormed
		} else if message, ok := topic.ReadMessage(&body); ok {
			_, own = r.Match(message, own)
		} else {
			wellFormed = false
		}
	})
	if !wellFormed {
		err = wire.ErrMalformed
	}
	return own, err
}

func (r *Relay) note(from *peer, m wire.Message) (wellFormed bool) {
	switch {
	case m.Verb == asked:
		from.introduced = true
		r.send(from, wire.Message{Verb: answered, Number: m.Number})
	case m.Verb == answered:
		from.answered = m.Number
	case m.Verb == configured:
		body := wire.NewReader(m.Body)
		r.adopt(setting{m.Number, uint32(body.Uint())})
	case m.Verb == counted && len(m.Body) > 0 && topic.Kind(m.Body[0]) < topic.Kinds && m.Number < 1<<31:
		r.audiences.setShare(topic.Topic{Kind: topic.Kind(m.Body[0]), Name: string(m.Body[1:])}, from, int(m.Number))
	default:
		return false
	}
	return true
}

// Advance sets the monotonic time.
func (r *Relay) Advance(now time.Duration) {
	if r.now = now; r.links != nil {
		r.links.Advance(now)
	}
}

// Tick has the lanes ask after what may have been lost.
func (r *Relay) Tick() {
	if r.links != nil {
		r.links.Tick()
	}
}

// Pending reports whether Flush has something to send.
func (r *Relay) Pending() bool { return r.links != nil && r.links.Pending() }

// Flush emits the frames that may be sent now.
func (r *Relay) Flush(emit func(link.Outgoing)) {
	if r.links != nil {
		r.links.Flush(emit)
	}
}
