package load

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// Broadcast is publishers that send as fast as a system answers and their subscribers read.
// Every subscriber is on another server than the publishers of its channel.
type Broadcast struct {
	// The Publishers are divided among the Channels, and each channel has so many Subscribers.
	Publishers, Channels, Subscribers int
	// Depth is the number of commands in each pipeline, and Size that of a message's bytes.
	Depth, Size int
}

// maxUnread is how many bytes may be on their way to a subscriber, well within any limit.
const maxUnread = 2 << 20

// Rate returns the messages a second that reach subscribers, counted until the last has.
func (b Broadcast) Rate(ctx context.Context, at Endpoint, window time.Duration) (float64, error) {
	channels := make([]channel, b.Channels)
	group, ctx := errgroup.WithContext(ctx)
	var clients []*resptest.Client
	defer func() {
		for _, c := range clients {
			c.Close()
		}
	}()
	dial := func(server int) *resptest.Client {
		clients = append(clients, &resptest.Client{Addr: at.Addrs[server%len(at.Addrs)]})
		return clients[len(clients)-1]
	}
	for i := range channels {
		ch := &channels[i]
		ch.name = fmt.Sprint("channel:", i)
		for n := range b.Subscribers {
			c := dial(i + 1 + n%(len(at.Addrs)-1))
			if _, err := c.Ask(ctx, "SUBSCRIBE", ch.name); err != nil {
				return 0, err
			}
			group.Go(func() error { return ch.listen(c, b.Size) })
		}
	}
	publishers, pipelines := make([]*resptest.Client, b.Publishers), make([][]byte, b.Channels)
	for n := range publishers {
		publishers[n] = dial(n % b.Channels)
	}
	for i := range b.Channels * b.Depth {
		i %= b.Channels
		pipelines[i] = resptest.AppendCommand(pipelines[i], "PUBLISH", []byte(channels[i].name), make([]byte, b.Size))
	}

	began := time.Now()
	_, err := Rate(ctx, window, b.Publishers, func(n int) error {
		ch := &channels[n%b.Channels]
		for (ch.sent.Load()-ch.received.Load()/int64(b.Subscribers))*int64(b.Size+64) > maxUnread && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		ch.sent.Add(int64(b.Depth))
		return publish(ctx, publishers[n], pipelines[n%b.Channels], b.Depth)
	})
	for i := 0; i < b.Channels && err == nil; i++ {
		err = channels[i].end(ctx, publishers[i], b.Subscribers)
	}
	if err == nil {
		err = group.Wait()
	}
	var received int64
	for i := range channels {
		received += channels[i].received.Load()
	}
	return float64(received) / time.Since(began).Seconds(), err
}

type channel struct {
	name           string
	sent, received atomic.Int64
}

func publish(ctx context.Context, c *resptest.Client, pipeline []byte, depth int) error {
	c.Recycle()
	err := c.Send(ctx, pipeline, time.Now().Add(patience))
	for i := 0; i < depth && err == nil; i++ {
		var reply resptest.Reply
		if reply, err = c.Read(); err == nil {
			err = reply.Err()
		}
	}
	return err
}

// listen counts messages up to an empty one. It skips their bytes unread, so that the
// subscribers leave the processors to the servers.
func (ch *channel) listen(c *resptest.Client, size int) error {
	encode := func(size int) []byte {
		return resptest.AppendCommand(nil, "message", []byte(ch.name), make([]byte, size))
	}
	message, last := encode(size), encode(0)
	var count int64
	for {
		if c.In.Buffered() < len(last) {
			ch.received.Add(count)
			count = 0
		}
		switch head, err := c.In.Peek(len(last)); {
		case err != nil:
			return err
		case string(head) == string(last):
			ch.received.Add(count)
			return nil
		case string(head) != string(message[:len(head)]):
			return fmt.Errorf("a subscriber was sent %q", head)
		}
		if _, err := c.In.Discard(len(message)); err != nil {
			return err
		}
		count++
	}
}

// end waits until every message has reached every subscriber, and then sends them the empty one.
func (ch *channel) end(ctx context.Context, c *resptest.Client, subscribers int) error {
	for began := time.Now(); ch.received.Load() != ch.sent.Load()*int64(subscribers); time.Sleep(200 * time.Microsecond) {
		if ctx.Err() != nil || time.Since(began) > patience {
			return fmt.Errorf("%d subscribers got %d of %d messages each", subscribers, ch.received.Load(), ch.sent.Load())
		}
	}
	_, err := c.Ask(ctx, "PUBLISH", ch.name, "")
	return err
}
