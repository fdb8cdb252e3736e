package bus

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func randomBytes(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func listen(t *testing.T, nc *nats.Conn, subject string) chan Message {
	t.Helper()
	messages := make(chan Message, 1024)
	_, err := Listen(nc, subject, func(m Message) { messages <- m }, func() { t.Error("a fragment was dropped") })
	require.NoError(t, err)
	require.NoError(t, nc.Flush())
	return messages
}

func TestConcurrentSendersStayWholeAndInOrder(t *testing.T) {
	url := startServer(t, smallPayload).URL()
	messages, nc := listen(t, connect(t, url), "to.*"), connect(t, url)
	sizes := []int{0, 1, 4095, 4096, 4097, 2 * (4096 - headerRoom), 100_000, 7}
	senders := []string{"to.a", "to.b", "to.c", "to.d"}

	var sending sync.WaitGroup
	defer sending.Wait()
	for _, subject := range senders {
		sending.Go(func() {
			for _, size := range sizes {
				assert.NoError(t, Send(nc, subject, "back", randomBytes(subject[3], size)))
			}
		})
	}
	next := map[string]int{}
	for range len(senders) * len(sizes) {
		m := receive(t, messages)
		require.True(t, bytes.Equal(randomBytes(m.Subject[3], sizes[next[m.Subject]]), m.Data))
		require.Equal(t, "back", m.Reply)
		next[m.Subject]++
	}
}

func TestAMessageThatFitsIsPlain(t *testing.T) {
	nc := connect(t, startServer(t, smallPayload).URL())
	sub, err := nc.SubscribeSync("to")
	require.NoError(t, err)
	require.NoError(t, Send(nc, "to", "", make([]byte, 4096)))
	m, err := sub.NextMsg(patience)
	require.NoError(t, err)
	require.Empty(t, m.Header)
	require.Len(t, m.Data, 4096)

	require.ErrorIs(t, Send(nc, "to", "", make([]byte, MaxMessage+1)), ErrTooLarge)
}

func TestLargeMessagesWaitForABusyHandler(t *testing.T) {
	const senders = 6
	url := startServer(t, "").URL()
	receiver, data := connect(t, url), randomBytes(1, 32<<20)
	intact, sent := make(chan bool, senders), make(chan struct{})
	_, err := Listen(receiver, "to", func(m Message) { <-sent; intact <- bytes.Equal(data, m.Data) }, nil)
	require.NoError(t, err)
	require.NoError(t, receiver.Flush())

	var sending sync.WaitGroup
	for range senders {
		nc := connect(t, url)
		sending.Go(func() { assert.NoError(t, Send(nc, "to", "", data)) })
	}
	sending.Wait()
	close(sent)
	for range senders {
		require.True(t, receive(t, intact))
	}
}

func TestAListenerThatIsFarBehindSkipsLongMessagesToCatchUp(t *testing.T) {
	const sent, size = 100, 512 << 10
	nc := connect(t, startServer(t, "").URL())
	sizes, arrived := make(chan int, sent+1), make(chan struct{})
	_, err := Listen(nc, "to", func(m Message) { <-arrived; sizes <- len(m.Data) }, nil)
	require.NoError(t, err)
	for range sent {
		require.NoError(t, Send(nc, "to", "", make([]byte, size)))
		require.NoError(t, nc.Flush())
	}
	require.NoError(t, Send(nc, "to", "", nil))
	require.NoError(t, nc.Flush())
	close(arrived)
	handled := 0
	for receive(t, sizes) > 0 {
		handled++
	}
	require.InDelta(t, maxBacklog/size, handled, 2)
}

func TestNoRespondersIsReportedOncePerMessage(t *testing.T) {
	nc := connect(t, startServer(t, smallPayload).URL())
	replies := listen(t, nc, "back")
	require.NoError(t, Send(nc, "nobody", "back", make([]byte, 20_000)))
	require.NoError(t, Send(nc, "back", "", nil))
	require.True(t, receive(t, replies).NoResponders)
	require.False(t, receive(t, replies).NoResponders)
}

func TestProbesFindOnlyTheAbsent(t *testing.T) {
	url, subjects := startServer(t, "").URL(), testSubjects(t)
	absent := make(chan uuid.UUID, 8)
	join := func(id uuid.UUID) (*Prober, *nats.Conn) {
		nc := connect(t, url)
		prober, err := NewProber(nc, subjects, id, func(id uuid.UUID) { absent <- id })
		require.NoError(t, err)
		t.Cleanup(prober.Close)
		require.NoError(t, nc.Flush())
		return prober, nc
	}
	peer, stranger := uuid.New(), uuid.New()
	prober, _ := join(uuid.New())
	peerProber, peerConn := join(peer)

	prober.Probe(peer)
	prober.Probe(stranger)
	require.Equal(t, stranger, receive(t, absent))

	peerProber.Close()
	require.NoError(t, peerConn.Flush())
	prober.Probe(peer)
	require.Equal(t, peer, receive(t, absent))
}
