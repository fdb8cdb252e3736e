package engine

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/protocol/hotkeys"
)

// findHotKeys samples the keys that are used for so long. It holds up only its own
// subscription, where the next such command waits its turn.
func (e *Engine) findHotKeys(seconds float64) (*admin.Heat, error) {
	if !(seconds > 0 && seconds <= admin.MaxHotSeconds) {
		return nil, fmt.Errorf("keys are sampled for more than 0 and at most %d seconds", admin.MaxHotSeconds)
	}
	sample, began := hotkeys.NewSample(rand.Uint64()), time.Now()
	e.step(func(m *core.Machine) { m.SampleKeys(sample) })
	select {
	case <-time.After(time.Duration(seconds * float64(time.Second))):
	case <-e.ctx.Done():
		return nil, kv.ErrClosed
	}
	e.step(func(m *core.Machine) { m.SampleKeys(nil) })
	return sample.Heat(time.Since(began)), nil
}
