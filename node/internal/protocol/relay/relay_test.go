package relay_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/node/internal/protocol/link"
	"github.com/pushgrid/pushgrid/node/internal/protocol/relay"
	"github.com/pushgrid/pushgrid/ring"
)

// world is relays that each read a log of members at their own pace, on a network that loses,
// repeats and reorders frames.
type world struct {
	t       *testing.T
	random  *rand.Rand
	now     time.Duration
	log     [][]ring.ID
	members []*member
	flying  []link.Outgoing
	// owed has, by receiver, the messages that must arrive unless their publisher dies.
	owed map[*member]map[string]*member
	sent int
}

// member has one subscriber, of the topic that its place decides.
type member struct {
	relay.Relay
	id    ring.ID
	read  int
	topic topic.Topic
	state state
	round uint64
	// last is the number of the latest message from each publisher.
	last map[byte]int
}

type state int

const (
	idle state = iota
	subscribing
	subscribed
	leaving
)

func (w *world) join() {
	m := &member{id: ring.ID{byte(len(w.log) + 1)}, read: len(w.log), last: map[byte]int{}}
	m.topic = []topic.Topic{{Kind: topic.Channel, Name: "news"}, {Kind: topic.Pattern, Name: "n*"}}[len(w.log)%2]
	w.members, w.owed[m] = append(w.members, m), map[string]*member{}
	w.appendMembers()
	w.follow(m)
}

func (w *world) kill(dead *member) {
	w.members = slices.DeleteFunc(w.members, func(m *member) bool { return m == dead })
	w.appendMembers()
}

func (w *world) appendMembers() {
	var ids []ring.ID
	for _, m := range w.members {
		ids = append(ids, m.id)
	}
	w.log = append(w.log, ids)
}

func (w *world) follow(m *member) {
	if m.read < len(w.log) {
		require.False(w.t, m.SetMembers(m.id, w.log[m.read]))
		m.read++
	}
}

func (w *world) toggle(m *member) {
	switch {
	case m.state == idle:
		m.SetCount(m.topic, 1, 0)
		m.state, m.round = subscribing, m.Ask()
	case m.state == subscribed && w.random.IntN(4) == 0:
		m.SetCount(m.topic, 0, 1)
		m.state, m.round = leaving, m.Ask()
	case m.state == subscribing && m.Answered(m.round):
		m.state = subscribed
	case m.state == leaving && m.Answered(m.round):
		w.requirePaid(m)
		m.SetCount(m.topic, 0, 0)
		m.state = idle
	}
}

func (w *world) requirePaid(m *member) {
	for payload, from := range w.owed[m] {
		require.False(w.t, slices.Contains(w.members, from), "message %q has not reached a subscriber", payload)
	}
}

func (w *world) publish(from *member) {
	w.sent++
	payload := string(strconv.AppendInt([]byte{from.id[0]}, int64(w.sent), 10))
	count, own, ok := from.Publish(topic.Message{Channel: []byte("news"), Payload: []byte(payload)}, nil)
	if !ok {
		return
	}
	least, most := 0, 0
	for _, m := range w.members {
		if m.state == subscribed {
			least, w.owed[m][payload] = least+1, from
		}
		if m.state != idle {
			most++
		}
	}
	require.GreaterOrEqual(w.t, count, least)
	if from.read == len(w.log) { // Otherwise it may count the dead.
		require.LessOrEqual(w.t, count, most)
	}
	w.take(from, own)
}

func (w *world) take(m *member, deliveries []relay.Delivery) {
	for _, d := range deliveries {
		require.Equal(w.t, m.topic, d.Topic)
		number, _ := strconv.Atoi(string(d.Payload[1:]))
		require.Greater(w.t, number, m.last[d.Payload[0]], "out of order, or twice")
		m.last[d.Payload[0]] = number
		delete(w.owed[m], string(d.Payload))
	}
}

func (w *world) flush(m *member) {
	m.Flush(func(f link.Outgoing) {
		f.Data = slices.Clone(f.Data)
		w.flying = append(w.flying, f)
	})
}

func (w *world) carry(faulty bool) {
	if len(w.flying) == 0 {
		return
	}
	i := 0
	if faulty {
		i = w.random.IntN(min(len(w.flying), 3))
	}
	f := w.flying[i]
	if !faulty || w.random.IntN(20) > 0 {
		w.flying = slices.Delete(w.flying, i, i+1)
	}
	if to := slices.IndexFunc(w.members, func(m *member) bool { return m.id == f.To }); to >= 0 && (!faulty || w.random.IntN(10) > 0) {
		own, err := w.members[to].Receive(f.Data, nil)
		require.NoError(w.t, err)
		w.take(w.members[to], own)
	}
}

func (w *world) tick(m *member) {
	w.now += 20 * time.Millisecond
	m.Advance(w.now)
	m.Tick()
}

func TestASubscriberGetsEveryMessageOnceAndInOrder(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), owed: map[*member]map[string]*member{}}
			w.join()
			for range 4000 {
				switch m, n := w.members[w.random.IntN(len(w.members))], w.random.IntN(1000); {
				case n < 4 && len(w.members) < 5:
					w.join()
				case n < 6 && len(w.members) > 2:
					w.kill(m)
				case n < 40:
					w.follow(m)
				case n < 140:
					w.toggle(m)
				case n < 240:
					w.publish(m)
				case n < 300:
					w.tick(m)
				case n < 500:
					w.flush(m)
				default:
					w.carry(true)
				}
			}
			for i := range 50 * len(w.members) {
				m := w.members[i%len(w.members)]
				w.follow(m)
				w.tick(m)
				for w.flush(m); len(w.flying) > 0; {
					w.carry(false)
				}
			}
			for _, m := range w.members {
				require.True(t, m.Informed() && m.Idle() && m.Answered(m.round))
				w.requirePaid(m)
			}
			w.publish(w.members[0])
		})
	}
}

// pair returns two relays, of which the second has a subscriber of "c".
func pair(t testing.TB) (a, b *relay.Relay, exchange func()) {
	a, b = new(relay.Relay), new(relay.Relay)
	ids := []ring.ID{{1}, {2}}
	a.SetMembers(ids[0], ids)
	b.SetMembers(ids[1], ids)
	b.SetCount(topic.Topic{Name: "c"}, 1, 0)
	into := func(r *relay.Relay) func(link.Outgoing) {
		return func(f link.Outgoing) {
			_, err := r.Receive(f.Data, nil)
			require.NoError(t, err)
		}
	}
	exchange = func() {
		for a.Pending() || b.Pending() {
			a.Flush(into(b))
			b.Flush(into(a))
		}
	}
	exchange()
	return a, b, exchange
}

func TestPublishersWaitForAMemberThatIsFarBehind(t *testing.T) {
	a, _, exchange := pair(t)
	publish := func(channel string) bool {
		_, _, ok := a.Publish(topic.Message{Channel: []byte(channel), Payload: make([]byte, 1<<20)}, nil)
		return ok
	}
	for range relay.MaxBacklog >> 20 {
		require.True(t, publish("c"))
	}
	require.False(t, publish("c"))
	require.True(t, publish("a channel that it does not want"))
	exchange()
	require.True(t, publish("c"))
}

func FuzzReceive(f *testing.F) {
	for verb := range wire.Verb(5) {
		f.Add((&wire.Message{Verb: 128 + verb, Number: 1, Body: []byte("\x02\x01c\x01m")}).Append(nil))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		_, b, _ := pair(t)
		frame := append(make([]byte, wire.LinkHeaderSize), payload...)
		for seq := range uint64(4) {
			(&wire.LinkHeader{From: ring.ID{1}, To: ring.ID{2}, Flags: wire.LinkData, Seq: seq}).Put(frame)
			_, _ = b.Receive(frame, nil) // It must only not panic.
		}
	})
}

// Releases talk to each other, so these bytes are never to change.
func TestWhatARelaySendsStaysAsItIs(t *testing.T) {
	a, _, _ := pair(t)
	a.SetCount(topic.Topic{Kind: topic.Pattern, Name: "p*"}, 2, 0)
	a.Configure(5)
	a.Ask()
	a.Publish(topic.Message{Channel: []byte("c"), Payload: []byte("m")}, nil)
	var sent []string
	a.Flush(func(f link.Outgoing) {
		require.NoError(t, wire.ReadMessages(f.Data[wire.LinkHeaderSize:], func(m wire.Message) {
			sent = append(sent, fmt.Sprintf("%d %d %q", m.Verb, m.Number, m.Body))
		}))
	})
	require.Equal(t, []string{`129 2 "\x03p*"`, `132 1 "\x05"`, `130 1 ""`, `128 0 "\x00\x01c\x01m"`}, sent)
}
