package natsapi

import (
	"runtime"
	"sync"

	"github.com/nats-io/nats.go"
)

const (
	// Up to maxGathered answers of up to shortAnswer bytes wait for each other.
	shortAnswer, maxGathered = 4 << 10, 256
	longAnswer               = 32 << 10
)

// outbox publishes answers. A write to the socket costs more than all else that a short request
// takes, and the NATS library begins one at each publish. So short answers go in bursts.
type outbox struct {
	nc *nats.Conn

	mu       sync.Mutex
	gathered []*nats.Msg
	// sendingLong has long answers wait for each other, so that a short one waits for at most one.
	sendingLong sync.Mutex
}

// send returns once the answer is published, or has joined a burst that another call is yet to publish.
func (o *outbox) send(answer *nats.Msg) {
	switch size := len(answer.Data); {
	case size <= shortAnswer:
		o.gather(answer)
	case size <= longAnswer:
		o.publish(answer)
	default:
		o.sendingLong.Lock()
		defer o.sendingLong.Unlock()
		o.publish(answer)
	}
}

func (o *outbox) gather(answer *nats.Msg) {
	o.mu.Lock()
	before := len(o.gathered)
	if before < maxGathered {
		o.gathered = append(o.gathered, answer)
	}
	o.mu.Unlock()
	switch before {
	case 0:
		runtime.Gosched() // The requests that are ready to run add their answers.
		o.mu.Lock()
		burst := o.gathered
		o.gathered = make([]*nats.Msg, 0, len(burst))
		o.mu.Unlock()
		o.publish(burst...)
	case maxGathered:
		o.publish(answer)
	}
}

func (o *outbox) publish(answers ...*nats.Msg) {
	for _, answer := range answers {
		_ = o.nc.PublishMsg(answer) // the caller times out, as when NATS drops it
	}
}
