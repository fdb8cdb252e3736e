package core

import (
	"github.com/pushgrid/pushgrid/client/watch"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/notice"
)

// Watcher returns the watcher through which this node's own watches are made. Their frames
// take the way of any other's, even to this node.
func (m *Machine) Watcher() *watch.Watcher { return m.watcher }

// Feeds returns what this node keeps as a head for watchers.
func (m *Machine) Feeds() *notice.Feeds { return m.feeds }

// CloseCalls ends the node's own calls and watches, and refuses later ones.
func (m *Machine) CloseCalls() {
	m.router.Close()
	m.watcher.Close()
}

// SendParts implements notice.Host.
func (h host) SendParts(to chain.Caller, frame []byte) {
	parts := h.out.addResponse(to)
	parts.Data = append(parts.Data, frame...)
}
