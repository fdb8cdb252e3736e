package observer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/embedded"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	grid, err := embedded.Start(ctx, embedded.Config{Nodes: 1})
	check(err)
	defer grid.Close()
	nc, err := nats.Connect(grid.URL())
	check(err)
	defer nc.Close()

	o, err := observer.New(ctx, nc, observer.Config{})
	check(err)
	now, err := o.State(ctx)
	check(err)

	_, err = grid.AddNode(ctx)
	check(err)
	for update, err := range o.Replay(ctx, now.Position+1) {
		check(err)
		if join, ok := update.Event.(*events.Join); ok {
			fmt.Println(join.Name, "joined")
		}
		if update.State.Settled() && len(update.State.Members) == 2 {
			fmt.Println("settled")
			break
		}
	}
	// Output:
	// node-2 joined
	// settled
}
