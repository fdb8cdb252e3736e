// Package redis serves the grid over the Redis protocol. It keeps sockets,
// connection state and batching; package command says what commands mean.
//
// A command on keys is planned into operations and joins its connection's batch,
// which runs when no more input is buffered. Any other command
// waits for the batch and then runs by itself.
package redis

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/frontend/follow"
	"github.com/pushgrid/pushgrid/node/internal/frontend/pubsub"
	"github.com/pushgrid/pushgrid/ring"
)

// Grid is what a listener needs of its node. Do must serve any key, whoever its
// head is, and must give up by itself: its context has no deadline.
type Grid interface {
	kv.Executor
	// Layout returns the same pointer until something in it changes. It is called
	// for every batch.
	Layout() *Layout
	Info() command.Node
	Hub() *pubsub.Hub
	// Changes opens watches on all keys.
	Changes() follow.Source
}

// Layout says who heads each segment. It is never changed in place.
type Layout struct {
	// Epoch rises with every change.
	Epoch uint64
	Self  ring.ID
	// Members are the live members, in the same order on every node.
	Members []Member
	// Heads has each segment's head. One that is not among Members counts as none.
	Heads []ring.ID
	// Unavailable says of each segment whether it has no live owner. It is nil if all have one.
	Unavailable []bool
	// Transacts says that the grid's format has transactions across slots.
	Transacts bool
}

// Member is a node as cluster clients see it.
type Member struct {
	ID   ring.ID
	Name string
	// Addr is the HOST:PORT at which clients reach its listener, or empty if it has none.
	Addr string
}
