package rig

import (
	"context"
	"fmt"
	"slices"
)

// Node is one pushgrid-node. Restart replaces its Process, and so must not
// overlap with calls that use the old one.
type Node struct {
	*Process
	Name string
	// RESP and HTTP are the HOST:PORT of its listeners.
	RESP, HTTP string
	// Program and Flags are its own. A change takes effect at Restart.
	Program Program
	Flags   []string
	// Link carries its connections to NATS. It is nil unless the grid is Proxied.
	Link *Proxy

	grid *Grid
}

// Status holds the fields of /status that every version of the node provides.
type Status struct {
	Name    string   `json:"name"`
	View    uint64   `json:"view"`
	Settled bool     `json:"settled"`
	Entries int      `json:"entries"`
	Members []Member `json:"members"`
}

// Member is a live member as a node knows it.
type Member struct {
	Name string `json:"name"`
}

// MemberNames returns the members' names, sorted.
func (s Status) MemberNames() []string {
	names := make([]string, len(s.Members))
	for i, member := range s.Members {
		names[i] = member.Name
	}
	slices.Sort(names)
	return names
}

func (n *Node) launch() error {
	config := n.grid.config
	servers := config.NATS
	if n.Link != nil {
		servers = n.Link.Addrs()
	}
	identity := []string{"--name=" + n.Name, "--nats=" + natsURL(servers...), "--resp=" + n.RESP, "--http=" + n.HTTP}
	p, err := n.grid.sandbox.start("node "+n.Name, n.Program, config.Env, slices.Concat(identity, config.Flags, n.Flags))
	if err == nil {
		n.Process = p
	}
	return err
}

// Restart kills the node if it still runs, and starts it with the same name,
// ports and link. It does not wait for it.
func (n *Node) Restart() error {
	n.Kill()
	return n.launch()
}

// WaitReady waits until the node takes requests.
func (n *Node) WaitReady(ctx context.Context) error {
	return awaitPage(ctx, n.Process, n.HTTP, "/readyz")
}

// Status asks the node for its status.
func (n *Node) Status(ctx context.Context) (Status, error) {
	status, err := getJSON[Status](ctx, n.HTTP, "/status")
	if err != nil {
		return Status{}, fmt.Errorf("status of node %s: %w", n.Name, err)
	}
	return status, nil
}

// Get returns the body of another of the node's pages, such as /metrics. Any
// answer but 200 is an error.
func (n *Node) Get(ctx context.Context, path string) ([]byte, error) {
	return get(ctx, n.HTTP, path)
}
