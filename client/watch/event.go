package watch

import "github.com/pushgrid/pushgrid/bus/kv"

// Kind says what an Event is.
type Kind uint8

// The kinds of events. Those of one key are in the order of its versions.
const (
	// Changed has a change: its Cause, and the Entry that it left. That of a removal has
	// only a key, a space and a version.
	Changed Kind = iota + 1
	// Found is for a watch with Spec.Present. It is like Changed, but was learnt by reading,
	// so the key may have been through other states. A removal has no version.
	Found
	// Cleared says that a flush has emptied the Segment. With Spec.Present, its keys are
	// Changed instead, and have no version.
	Cleared
	// Gap says that changes to the Segment may be missing. Each has one at first.
	Gap
	// Watermark says that AsOf has risen.
	Watermark
	// CaughtUp says that the events so far account for every write that was acknowledged
	// before the watch began, or more than Spec.MaxLag ago.
	CaughtUp
	// Behind says that this no longer holds.
	Behind
)

// Event is what a watch yields. Its bytes are its receiver's, but may share an allocation.
type Event struct {
	Kind    Kind
	Segment int
	Cause   kv.Cause
	// Events are those of a kv.Change, in a watch without Spec.Present.
	Events []byte
	kv.Entry
}
