package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// Request is a pipeline, with the number of its replies.
type Request struct {
	data    []byte
	replies int
	// It is a client's request with this number.
	client, number int
}

func (r *Request) add(name string, args ...[]byte) {
	r.data, r.replies = resptest.AppendCommand(r.data, name, args...), r.replies+1
}

// Recipe adds commands to a request. Pick returns a SET of one of the keys in use.
type Recipe func(r *Request, pick func() Command)

// Sets is a pipeline of so many SETs.
func Sets(count int) Recipe {
	return func(r *Request, pick func() Command) {
		for range count {
			cmd := pick()
			r.add("SET", cmd.Key, cmd.Value)
		}
	}
}

// Gets is a pipeline of so many GETs.
func Gets(count int) Recipe {
	return func(r *Request, pick func() Command) {
		for range count {
			r.add("GET", pick().Key)
		}
	}
}

// MGet reads so many keys with one command.
func MGet(count int) Recipe {
	return func(r *Request, pick func() Command) {
		keys := make([][]byte, count)
		for i := range keys {
			keys[i] = pick().Key
		}
		r.add("MGET", keys...)
	}
}

// Transfer moves a unit between two counters, whatever the keys in use.
func Transfer(r *Request, _ func() Command) {
	pair := [][]byte{[]byte("left"), []byte("right")}
	from := rand.IntN(len(pair))
	r.add("DECR", pair[from])
	r.add("INCR", pair[1-from])
}

// InMulti makes a transaction of a recipe.
func InMulti(recipe Recipe) Recipe {
	return func(r *Request, pick func() Command) {
		r.add("MULTI")
		recipe(r, pick)
		r.add("EXEC")
	}
}

// Crowd is so many clients of one server, each of which sends one request after another.
type Crowd struct {
	Clients int
	Recipe  Recipe
}

// Rate returns the requests per second, and the slowest client's share of the mean.
func (c Crowd) Rate(ctx context.Context, addr string, data Dataset, window time.Duration) (rate, slowest float64, err error) {
	sets := make([]Command, data.Keys)
	for i := range sets {
		sets[i] = data.Set(i, 0)
	}
	pick := func() Command { return sets[rand.IntN(len(sets))] }
	conns, requests, done := make([]resptest.Client, c.Clients), make([]Request, c.Clients), make([]int, c.Clients)
	for n := range conns {
		conns[n].Addr = addr
		defer conns[n].Close()
	}
	rate, err = Rate(ctx, window, c.Clients, func(n int) error {
		conn, request := &conns[n], &requests[n]
		*request = Request{data: request.data[:0], client: n, number: done[n]}
		c.Recipe(request, pick)
		conn.Recycle()
		err := conn.Send(ctx, request.data, time.Now().Add(patience))
		for i := 0; i < request.replies && err == nil; i++ {
			var reply resptest.Reply
			if reply, err = conn.Read(); err == nil {
				err = checkReply(reply)
			}
		}
		done[n]++
		return err
	})
	total := 0
	for _, count := range done {
		total += count
	}
	return rate, float64(slices.Min(done)*c.Clients) / float64(total), err
}

// checkReply keeps an error or a miss from counting as work.
func checkReply(reply resptest.Reply) error {
	for _, item := range reply.Items {
		if err := checkReply(item); err != nil {
			return fmt.Errorf("in an array: %w", err)
		}
	}
	if reply.Kind == resptest.Null {
		return errors.New("a reply is nil")
	}
	return reply.Err()
}
