package sandbox

import (
	"context"
	"errors"
	"time"
)

// The causes for which the machine aborts a run. No pcall catches them.
var (
	ErrSteps  = errors.New("the script has run out of steps")
	ErrMemory = errors.New("the script has run out of memory")
	ErrStack  = errors.New("the script's calls or tables are nested too deeply")
	// ErrInterpreter is a fault of the machine's, not of the script's.
	ErrInterpreter = errors.New("the Lua interpreter has failed")
)

// Limits bound a run.
type Limits struct {
	// Steps is how much work it may do. A step is an instruction, or about as much time.
	Steps int
	// Extend, unless nil, is asked whenever the steps run out. It grants as many again, or
	// returns why not.
	Extend func() error
	// Memory is how many bytes it may allocate, whether or not it keeps them.
	Memory int
}

// bytesPerStep is how many bytes can be copied, compared or hashed in the time of a step.
const bytesPerStep = 64

// meter keeps a run within its limits. It is the context of every thread, since
// gopher-lua calls Done before each instruction.
type meter struct {
	machine *Machine
	limits  Limits
	// spent may rise to granted.
	spent, granted int
	allocated      int
	aborted        error

	// An instruction can pass over a whole string, list of arguments or chain of metatables
	// unseen, so each costs as much as the longest of these could.
	longest, chain int
	// holes counts the empty places that next may have to pass over.
	holes int
}

var _ context.Context = (*meter)(nil)

func newMeter(limits Limits, machine *Machine) meter {
	return meter{machine: machine, limits: limits, granted: limits.Steps}
}

func (m *meter) Done() <-chan struct{} {
	m.Spend(1 + m.chain + m.longest/(2*bytesPerStep))
	return nil
}

func (*meter) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*meter) Err() error                  { return nil }
func (*meter) Value(any) any               { return nil }

// Spend pays for work that is about to be done.
func (m *meter) Spend(steps int) {
	if m.spent += steps; m.spent > m.granted {
		m.extend(steps)
	}
}

func (m *meter) extend(asked int) {
	if m.aborted != nil || m.limits.Extend == nil {
		m.spent -= asked // The work is not going to be done.
		m.Abort(ErrSteps)
	}
	if err := m.limits.Extend(); err != nil {
		m.Abort(err)
	}
	m.granted = m.spent + m.limits.Steps
}

// Scan pays for looking at so many bytes, one by one.
func (m *meter) Scan(bytes int) { m.Spend(1 + bytes/8) }

// Allocate pays for memory that is about to be allocated and filled.
func (m *meter) Allocate(bytes int) {
	if bytes > m.limits.Memory-m.allocated {
		m.Abort(ErrMemory)
	}
	m.allocated += bytes
	m.Spend(1 + bytes/bytesPerStep)
}

// AllocateString is Allocate for a string that the script is to be given.
func (m *meter) AllocateString(length int) {
	const header = 16
	m.Allocate(length + header)
	m.weigh(length)
}

func (m *meter) weigh(bytes int) { m.longest = max(m.longest, bytes) }

// Abort ends the run at once, for its first cause.
func (m *meter) Abort(cause error) {
	if m.aborted == nil {
		m.aborted = cause
	}
	m.granted = -1
	panic(m.aborted)
}
