// A program in someone else's module, which uses the client and the embedded grid.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node/embedded"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	grid, err := embedded.Start(ctx, embedded.Config{Nodes: 3})
	if err != nil {
		return err
	}
	defer grid.Close()
	nc, err := nats.Connect(grid.URL())
	if err != nil {
		return err
	}
	defer nc.Close()
	c, err := client.New(ctx, nc)
	if err != nil {
		return err
	}
	defer c.Close()

	if _, err := c.Put(ctx, "greeting", []byte("hello from outside")); err != nil {
		return err
	}
	entry, err := c.Get(ctx, "greeting")
	if err != nil {
		return err
	}
	fmt.Printf("%s\n", entry.Value)
	return nil
}
