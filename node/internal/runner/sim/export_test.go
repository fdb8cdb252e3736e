package sim

// CheckCopies is checkCopies, for the stories.
func (w *World) CheckCopies() { w.checkCopies() }

// Walks returns how often the running process has walked any of its copies.
func (n *Node) Walks() int { return n.process.store.walks }

// Stored returns how many copies the running process has, whether staged or complete.
func (n *Node) Stored() int { return len(n.process.store.copies) }
