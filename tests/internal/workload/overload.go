package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

// overloadPatience bounds the wait for a client's replies.
const overloadPatience = 2 * time.Minute

// Overload asks a grid for more at once than its nodes have memory for. Each of its
// methods returns when every client has had all its replies, and has found them right.
type Overload struct {
	// Redis has the nodes' listeners, and NATS the URL of the bus.
	Redis    []string
	NATS     string
	Subjects bus.Subjects

	// Each of the clients has a connection of its own, and makes so many calls on Data.
	Clients, Calls int
	Data           Dataset
}

// Bytes returns the size of the values in all calls.
func (o Overload) Bytes() int { return o.Clients * o.Calls * o.Data.ValueSize }

func (o Overload) key(n, call int) int { return (n*o.Calls + call) % o.Data.Keys }

func (o Overload) each(run func(n int) error) error {
	var clients errgroup.Group
	for n := range o.Clients {
		clients.Go(func() error { return run(n) })
	}
	return clients.Wait()
}

func (o Overload) eachRedis(run func(n int, c *resptest.Client) error) error {
	return o.each(func(n int) error {
		c := &resptest.Client{Addr: o.Redis[n%len(o.Redis)]}
		defer c.Close()
		return run(n, c)
	})
}

func (o Overload) eachNATS(run func(n int, nc *nats.Conn) error) error {
	return o.each(func(n int) error {
		nc, err := nats.Connect(o.NATS, nats.NoReconnect())
		if err != nil {
			return err
		}
		defer nc.Close()
		return run(n, nc)
	})
}

// values returns the dataset's values, which may take a while to make.
func (o Overload) values() [][]byte {
	values := make([][]byte, o.Data.Keys)
	for i := range values {
		values[i] = o.Data.Value(i)
	}
	return values
}

// PipelineGets has Redis clients send all their GETs, and begin to read after a pause.
func (o Overload) PipelineGets(ctx context.Context, pause time.Duration) error {
	values := o.values()
	return o.eachRedis(func(n int, c *resptest.Client) error {
		var request []byte
		for call := range o.Calls {
			request = resptest.AppendCommand(request, "GET", o.Data.Key(o.key(n, call)))
		}
		err := c.Send(ctx, request, time.Now().Add(overloadPatience))
		time.Sleep(pause)
		for call := 0; call < o.Calls && err == nil; call++ {
			err = expectReply(c, values[o.key(n, call)])
		}
		return err
	})
}

// Sets has Redis clients SET one value after another, and GETDEL each again if take is true.
func (o Overload) Sets(ctx context.Context, value []byte, take bool) error {
	const lineEnd = "\r\n"
	tail := append(bytes.Clone(value), lineEnd...)
	return o.eachRedis(func(n int, c *resptest.Client) (err error) {
		send := func(request []byte) {
			if err == nil {
				err = c.Send(ctx, request, time.Now().Add(overloadPatience))
			}
		}
		for call := 0; call < o.Calls && err == nil; call++ {
			key := o.Data.Key(o.key(n, call))
			send(fmt.Appendf(nil, "*3\r\n$3\r\nSET\r\n$%d\r\n%s\r\n$%d\r\n", len(key), key, len(value)))
			if send(tail); err == nil {
				err = expectReply(c, []byte("OK"))
			}
			if take {
				if send(resptest.AppendCommand(nil, "GETDEL", key)); err == nil {
					err = expectReply(c, value)
				}
			}
		}
		return err
	})
}

func expectReply(c *resptest.Client, want []byte) error {
	defer c.Recycle()
	reply, err := c.Read()
	if err = errors.Join(err, reply.Err()); err == nil && !bytes.Equal(reply.Text, want) {
		err = errWrongValue
	}
	return err
}

var errWrongValue = errors.New("the value is wrong")

// Batches has Go clients make all their gets, or puts, in one Batch each.
func (o Overload) Batches(ctx context.Context, puts bool) error {
	values := o.values()
	return o.eachNATS(func(n int, nc *nats.Conn) error {
		grid, err := client.New(ctx, nc, client.WithGrid(o.Subjects.Grid()))
		if err != nil {
			return err
		}
		defer grid.Close()
		ops := make([]client.Op, o.Calls)
		for call := range ops {
			i := o.key(n, call)
			if ops[call] = client.Get(o.Data.Key(i)); puts {
				ops[call] = client.Put(o.Data.Key(i), values[i])
			}
		}
		for call, r := range grid.Batch(ctx, ops...) {
			if r.Err != nil {
				return r.Err
			}
			if !puts && !bytes.Equal(r.Value, values[o.key(n, call)]) {
				return errWrongValue
			}
		}
		return nil
	})
}

// RequestGets has clients of the NATS API send all their gets before they read an answer.
func (o Overload) RequestGets(ctx context.Context) error {
	return o.eachNATS(func(n int, nc *nats.Conn) error {
		inbox, answers := nc.NewInbox()+".answers", make(chan error, o.Calls)
		_, err := nc.Subscribe(inbox, func(m *nats.Msg) {
			if len(m.Data) == o.Data.ValueSize {
				answers <- nil
			} else {
				answers <- fmt.Errorf("%w: %s", errWrongValue, m.Header.Get(micro.ErrorHeader))
			}
		})
		for call := 0; call < o.Calls && err == nil; call++ {
			err = nc.PublishRequest(o.Subjects.ReadAPI("get"), inbox, []byte(o.Data.Key(o.key(n, call))))
		}
		for call := 0; call < o.Calls && err == nil; call++ {
			select {
			case err = <-answers:
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
		return err
	})
}

// ResidentBound returns the memory that docs/configuration.md allows a node of a grid of
// three, if its largest call has so many bytes.
func ResidentBound(maxMemory, largestCall int) int {
	bound := maxMemory*12/10 + 160<<20
	if largestCall > 1<<20 {
		bound += 10 * largestCall
	}
	return bound
}
