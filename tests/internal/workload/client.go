package workload

import (
	"context"
	"errors"

	"github.com/pushgrid/pushgrid/client"
)

// The names of the clients that depend on no one node.
const (
	// ViaGo is the Go client, which follows the heads.
	ViaGo = "the Go client"
	// ViaNATS is the NATS API, whose requests go to any node.
	ViaNATS = "the NATS API"
)

// Reading is what a key held. No value is empty, so the zero Reading is an absent key.
type Reading struct {
	Value string
	// Version is 0 on an interface that compares values instead.
	Version uint64
}

// Client is one way into the grid. An error that does not match
// [client.ErrNotApplied] leaves the outcome unknown.
type Client interface {
	// Via names the node that the client depends on, or is ViaGo or ViaNATS.
	Via() string
	Get(ctx context.Context, key string) (Reading, error)
	Put(ctx context.Context, key, value string) error
	Delete(ctx context.Context, key string) (found bool, err error)
	// Swap stores value if the key is still as it was read.
	Swap(ctx context.Context, key string, read Reading, value string) (swapped bool, err error)
	Increment(ctx context.Context, key string) (sum int64, err error)
}

// Go returns a Client that uses the Go client.
func Go(c *client.Client) Client { return goClient{c} }

type goClient struct{ grid *client.Client }

func (goClient) Via() string { return ViaGo }

func (c goClient) Get(ctx context.Context, key string) (Reading, error) {
	entry, err := c.grid.Get(ctx, key)
	if errors.Is(err, client.ErrNotFound) {
		return Reading{}, nil
	}
	return Reading{string(entry.Value), entry.Version}, err
}

func (c goClient) Put(ctx context.Context, key, value string) error {
	_, err := c.grid.Put(ctx, key, []byte(value))
	return err
}

func (c goClient) Delete(ctx context.Context, key string) (bool, error) {
	return c.grid.Delete(ctx, key)
}

func (c goClient) Swap(ctx context.Context, key string, read Reading, value string) (bool, error) {
	_, err := c.grid.CompareAndSet(ctx, key, read.Version, []byte(value))
	if errors.Is(err, client.ErrVersionMismatch) {
		return false, nil
	}
	return err == nil, err
}

func (c goClient) Increment(ctx context.Context, key string) (int64, error) {
	return c.grid.Increment(ctx, key, 1)
}
