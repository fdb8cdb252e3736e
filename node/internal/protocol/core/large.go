package core

import (
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/ring"
)

// These are the parts of chain.Host that carry large records, operations and results.

func (h host) SendLarge(to ring.ID, m wire.Message) { h.links.Send(to, wire.Large, m, nil) }

func (h host) SendPieces(to chain.Caller, fill func([]byte) []byte) {
	frame := h.out.addResponse(to)
	frame.Data = fill(frame.Data)
}
