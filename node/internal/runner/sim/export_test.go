package sim

import "github.com/pushgrid/pushgrid/node/internal/protocol/core"

// CheckCopies is checkCopies, for the stories.
func (w *World) CheckCopies() { w.checkCopies() }

// CheckTrees is checkTrees, for the stories.
func (w *World) CheckTrees() { w.checkTrees() }

// Walks returns how often the running process has walked any of its copies.
func (n *Node) Walks() int { return n.process.store.walks }

// Stored returns how many copies the running process has, whether staged or complete.
func (n *Node) Stored() int { return len(n.process.store.copies) }

// StateSaves returns how often the running process has saved the folded log.
func (n *Node) StateSaves() int { return n.process.store.stateSaves }

// Step gives the running process an input.
func (n *Node) Step(input func(*core.Machine)) { n.process.step(input) }
