package script

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
)

// publishSteps is what counting a message's receivers costs.
const publishSteps = 40

// messageMark comes before each message in a result. It is no reply.Kind.
const messageMark = 0xfe

// ReadMessages visits what a script has published, and returns the rest of its result.
func ReadMessages(result *kv.Result, visit func(topic.Message)) (rest []byte) {
	for rest = result.Value; len(rest) > 0 && rest[0] == messageMark; {
		r := wire.NewReader(rest[1:])
		if m, ok := topic.ReadMessage(&r); ok {
			visit(m)
		}
		rest = r.Rest()
	}
	return rest
}

// publish adds a message to the result, and so leaves it to the front end. A run that is thrown
// away or never commits thus publishes nothing.
func (r *run) publish(args [][]byte) (reply.Value, error) {
	m, err := topic.Parse(args)
	if err != nil {
		return reply.Null, err
	}
	r.machine.Spend(publishSteps)
	r.machine.Allocate(m.Size())
	r.messages = m.Append(append(r.messages, messageMark))
	if r.receivers == nil {
		return reply.Int(0), nil
	}
	return reply.Int(r.receivers(m)), nil
}
