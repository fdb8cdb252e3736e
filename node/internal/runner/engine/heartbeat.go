package engine

import "github.com/pushgrid/pushgrid/node/internal/protocol/core"

// takeHeartbeat passes the machine's heartbeat, if it has one, to sendHeartbeats.
// One that still waits there is out of date. It needs the lock.
func (e *Engine) takeHeartbeat(m *core.Machine) {
	frame := m.TakeHeartbeat()
	if frame == nil {
		return
	}
	select {
	case <-e.heartbeats:
	default:
	}
	e.heartbeats <- frame
}

// sendHeartbeats has a goroutine of its own, since the flusher waits for the data connection.
func (e *Engine) sendHeartbeats() {
	for {
		select {
		case <-e.ctx.Done():
			return
		case frame := <-e.heartbeats:
			send(e.net.pulse.conn(), e.subjects.Heartbeats(), "", frame)
		}
	}
}
