package embedded_test

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node/embedded"
)

func Example() {
	ctx := context.Background()
	grid, err := embedded.Start(ctx, embedded.Config{Nodes: 3})
	check(err)
	defer grid.Close()

	nc, err := nats.Connect(grid.URL())
	check(err)
	defer nc.Close()
	c, err := client.New(ctx, nc)
	check(err)
	defer c.Close()

	_, err = c.Put(ctx, "greeting", []byte("hello"))
	check(err)

	grid.Nodes()[0].Kill()
	check(grid.WaitSettled(ctx))

	entry, err := c.Get(ctx, "greeting")
	check(err)
	fmt.Printf("%s from %d nodes\n", entry.Value, len(grid.Nodes()))
	// Output: hello from 2 nodes
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
