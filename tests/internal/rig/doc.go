// Package rig runs real processes on loopback for fault tests and benchmarks:
// stock NATS servers, Pushgrid nodes and Valkey, with proxies to break the links
// between them. It returns errors, so that tests and programs can both use it.
//
// A test starts a bus, a grid on it, and nodes in the grid:
//
//	bus, err := rig.StartNATS(ctx, rig.NATSConfig{Servers: 3})
//	defer bus.Close()
//	grid, err := rig.NewGrid(rig.GridConfig{NATS: bus.Addrs(), Proxied: true})
//	defer grid.Close()
//	a, err := grid.StartNode("a")
//	b, err := grid.StartNode("b", "--weight=2")
//	err = grid.WaitSettled(ctx, a, b)
//	b.Link.Blackhole(rig.Both)
//
// Every wait ends with its context. The go command cannot see that a test depends
// on the programs built here, so run such tests with -count=1.
package rig
