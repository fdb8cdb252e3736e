package kv

import (
	"errors"
	"fmt"
)

// Every error from a call matches exactly one of these two.
var (
	// ErrNotApplied means that the call changed nothing and never will.
	ErrNotApplied = errors.New("not applied")
	// ErrOutcomeUnknown means that the call was applied once or not at all.
	ErrOutcomeUnknown = errors.New("outcome unknown")
)

// Code is the cause of an error. Its number and its Name are stable.
type Code uint8

// The causes, for errors.Is.
const (
	OK Code = iota
	ErrInvalid
	ErrKeyTooLarge
	ErrValueTooLarge
	ErrCallTooLarge
	ErrCrossSlot
	ErrNotInteger
	ErrNotFloat
	ErrOverflow
	ErrNotFinite
	ErrBadExpiry
	ErrCheckFailed
	ErrFull
	ErrUnavailable
	ErrTimeout
	ErrClosed
	ErrDenied
	ErrForgotten
	ErrMoved
	ErrBusy
	ErrWrongType
	ErrDamaged
	ErrConflict
	ErrNoScript
	ErrScriptTooLong
	ErrOldFormat
	ErrTooMuchWork
)

var codes = [...]struct{ name, text string }{
	OK:               {"ok", "ok"},
	ErrInvalid:       {"invalid", "the operation is malformed"},
	ErrKeyTooLarge:   {"key_too_large", "the key is larger than 64 KiB"},
	ErrValueTooLarge: {"value_too_large", "the value is larger than 32 MiB"},
	ErrCallTooLarge:  {"call_too_large", "one atomic call is limited to 128 MiB and 131,072 operations"},
	ErrCrossSlot:     {"cross_slot", "the keys of one atomic call must share a slot"},
	ErrNotInteger:    {"not_integer", "the value is not a 64-bit decimal integer"},
	ErrNotFloat:      {"not_float", "the value is not a decimal number"},
	ErrOverflow:      {"overflow", "the result would overflow a 64-bit integer"},
	ErrNotFinite:     {"not_finite", "the result would not be a finite number"},
	ErrBadExpiry:     {"bad_expiry", "the expiry is out of range"},
	ErrCheckFailed:   {"check_failed", "a condition of the call does not hold"},
	ErrFull:          {"full", "an owner of the key is at its memory limit"},
	ErrUnavailable:   {"unavailable", "the segment is unavailable: it has no live owner"},
	ErrTimeout:       {"timeout", "the grid did not answer in time"},
	ErrClosed:        {"closed", "the node or client has stopped"},
	ErrDenied:        {"denied", "the connection is not permitted to do this"},
	ErrForgotten:     {"forgotten", "the segment no longer remembers whether it applied the call"},
	ErrMoved:         {"moved", "the node is not the segment's head"},
	ErrBusy:          {"busy", "the segment's head could not take the call in time"},
	ErrWrongType:     {"wrong_type", "the key holds a value of another type"},
	ErrConflict:      {"conflict", "other transactions kept changing the keys"},
	ErrDamaged:       {"damaged", "a stored value cannot be read: write its key again, or delete it"},
	ErrNoScript:      {"no_script", "the head needs the script's body"},
	ErrOldFormat:     {"old_format", "this needs every node upgraded from release 0.1.0: pushgrid status shows their versions"},
	ErrTooMuchWork:   {"too_much_work", "the call would read or change too many members at once: go through the collection in parts"},
	ErrScriptTooLong: {"script_too_long", "the script needs more time or memory than a head gives it"},
}

// Known reports whether this version of Pushgrid defines c.
func (c Code) Known() bool { return int(c) < len(codes) }

// Name returns the code as one word. One that a newer version has sent goes by its number.
func (c Code) Name() string {
	if !c.Known() {
		return fmt.Sprintf("code_%d", uint8(c))
	}
	return codes[c].name
}

// CodeNamed undoes Name. A name that this version does not know gives a code that it does not.
func CodeNamed(name string) (c Code) {
	for c.Known() && codes[c].name != name {
		c++
	}
	return c
}

func (c Code) Error() string {
	if !c.Known() {
		return fmt.Sprintf("error %d, from a newer version of Pushgrid", uint8(c))
	}
	return codes[c].text
}

// NotApplied returns an error that matches both ErrNotApplied and cause.
func NotApplied(cause error) error { return fmt.Errorf("%w: %w", ErrNotApplied, cause) }

// OutcomeUnknown returns an error that matches both ErrOutcomeUnknown and cause.
func OutcomeUnknown(cause error) error { return fmt.Errorf("%w: %w", ErrOutcomeUnknown, cause) }
