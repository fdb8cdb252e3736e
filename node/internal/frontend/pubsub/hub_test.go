package pubsub

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/node/internal/protocol/relay"
	"github.com/pushgrid/pushgrid/ring"
)

type client struct{ dropped error }

func (*client) Wake() {}

func (c *client) Drop(cause error) { c.dropped = cause }

func aloneInItsGrid() *Hub {
	h := New(0)
	h.SetMembers(ring.ID{1}, []ring.ID{{1}})
	return h
}

func subscribe(t *testing.T, h *Hub, channel string) (*Subscriber, *client) {
	c := new(client)
	s := h.NewSubscriber(c)
	require.NoError(t, s.Subscribe(t.Context(), []topic.Topic{{Name: channel}}))
	return s, c
}

func TestAllQueuesTogetherAreBoundedAndShareTheirMessages(t *testing.T) {
	h, payload := aloneInItsGrid(), make([]byte, 1<<20)
	send := func(channel string) {
		for range 20 {
			h.Deliver(topic.Message{Channel: []byte(channel), Payload: payload})
		}
	}
	var crowd, loners []*client
	for range 100 {
		_, c := subscribe(t, h, "shared")
		crowd = append(crowd, c)
	}
	send("shared")
	for _, c := range crowd {
		require.NoError(t, c.dropped)
	}

	reading, reader := subscribe(t, h, "read")
	for i := range 8 {
		_, c := subscribe(t, h, fmt.Sprint(i))
		loners = append(loners, c)
		send(fmt.Sprint(i))
		send("read")
		reading.Take(func(*relay.Delivery) {})
	}
	require.ErrorIs(t, crowd[0].dropped, errAllFull)
	require.ErrorIs(t, loners[0].dropped, errAllFull)
	require.NoError(t, loners[7].dropped)
	require.NoError(t, reader.dropped)
}

func TestSubscriptionsAreBoundedAndGiveTheirMemoryBack(t *testing.T) {
	h := aloneInItsGrid()
	s, c := subscribe(t, h, "first")
	tooMany := make([]topic.Topic, 200_000)
	for i := range tooMany {
		tooMany[i] = topic.Topic{Kind: topic.Pattern, Name: "p"}
	}
	require.ErrorAs(t, s.Subscribe(t.Context(), tooMany), new(command.Refusal))
	require.NoError(t, c.dropped)
	require.NoError(t, s.Subscribe(t.Context(), tooMany[:2]))
	s.Close()
	require.Zero(t, h.subscribed+len(h.topics)+len(h.subscribers))
}

func TestAGridOfTheOldFormatRefusesAtOnce(t *testing.T) {
	h, c := New(0), new(client)
	h.oldFormat.Store(true)
	_, err := h.Publish(t.Context(), topic.Message{})
	require.ErrorIs(t, err, kv.ErrOldFormat)
	require.ErrorIs(t, h.NewSubscriber(c).Subscribe(t.Context(), []topic.Topic{{}}), kv.ErrOldFormat)
	require.ErrorIs(t, h.SetClasses(t.Context(), 1), kv.ErrOldFormat)
	require.NoError(t, c.dropped)
}
