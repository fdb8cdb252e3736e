package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node/embedded"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// exampleClient runs a grid in this process. A program would connect to its own
// NATS system instead.
func exampleClient(ctx context.Context) (c *client.Client, closeAll func()) {
	grid, err := embedded.Start(ctx, embedded.Config{Nodes: 1})
	check(err)
	nc, err := nats.Connect(grid.URL())
	check(err)
	c, err = client.New(ctx, nc)
	check(err)
	return c, func() {
		c.Close()
		nc.Close()
		check(grid.Close())
	}
}

func Example() {
	ctx := context.Background()
	c, closeAll := exampleClient(ctx)
	defer closeAll()

	_, err := c.Put(ctx, "greeting", []byte("hello"), client.TTL(time.Hour))
	check(err)
	entry, err := c.Get(ctx, "greeting")
	check(err)
	fmt.Printf("%s\n", entry.Value)

	_, err = c.Get(ctx, "farewell")
	fmt.Println(errors.Is(err, client.ErrNotFound))
	// Output:
	// hello
	// true
}

// A lock is a key that is put if absent. Its version is a fencing token, and lets
// the holder release its own lock and never a successor's.
func ExampleKeyspace_PutIfAbsent() {
	ctx := context.Background()
	c, closeAll := exampleClient(ctx)
	defer closeAll()

	token, err := c.PutIfAbsent(ctx, "lock:report", []byte("worker-1"), client.TTL(time.Minute))
	check(err)
	_, err = c.PutIfAbsent(ctx, "lock:report", []byte("worker-2"), client.TTL(time.Minute))
	fmt.Println(err)
	check(c.CompareAndDelete(ctx, "lock:report", token))
	// Output: not applied: the key exists already
}

func ExampleKeyspace_Atomic() {
	ctx := context.Background()
	c, closeAll := exampleClient(ctx)
	defer closeAll()

	// Each order is counted once, however often it is handed in.
	for range 2 {
		_, err := c.Atomic(ctx,
			client.Put("{shop}:order:17", []byte("2 teapots"), client.IfAbsent()),
			client.Increment("{shop}:sold", 2))
		if !errors.Is(err, client.ErrCheckFailed) {
			check(err)
		}
	}
	sold, err := c.Get(ctx, "{shop}:sold")
	check(err)
	fmt.Printf("%s\n", sold.Value)
	// Output: 2
}

func ExampleKeyspace_Scan() {
	ctx := context.Background()
	c, closeAll := exampleClient(ctx)
	defer closeAll()

	for _, result := range c.Batch(ctx,
		client.Put("user:1", []byte("Ada")), client.Put("user:2", []byte("Grace")), client.Put("motd", []byte("hi"))) {
		check(result.Err)
	}
	var names []string
	for entry, err := range c.Scan(ctx, "user:*") {
		check(err)
		names = append(names, string(entry.Value))
	}
	slices.Sort(names)
	fmt.Println(names)
	// Output: [Ada Grace]
}
