package client

import (
	"context"
	"errors"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Every error from an operation matches exactly one of these two.
var (
	// ErrNotApplied means that the operation changed nothing and never will.
	ErrNotApplied = kv.ErrNotApplied
	// ErrOutcomeUnknown means that the operation was applied once or not at all.
	ErrOutcomeUnknown = kv.ErrOutcomeUnknown
)

// Answers that depend on the key's state. Each comes with [ErrNotApplied].
var (
	ErrNotFound        = errors.New("the key does not exist")
	ErrExists          = errors.New("the key exists already")
	ErrVersionMismatch = errors.New("the key does not have the expected version")
)

// The other causes of an error, apart from the end of a context.
const (
	ErrInvalid       = kv.ErrInvalid
	ErrKeyTooLarge   = kv.ErrKeyTooLarge
	ErrValueTooLarge = kv.ErrValueTooLarge
	ErrCallTooLarge  = kv.ErrCallTooLarge
	ErrOldFormat     = kv.ErrOldFormat
	ErrCrossSlot     = kv.ErrCrossSlot
	ErrNotInteger    = kv.ErrNotInteger
	ErrWrongType     = kv.ErrWrongType
	ErrDamaged       = kv.ErrDamaged
	ErrOverflow      = kv.ErrOverflow
	ErrBadExpiry     = kv.ErrBadExpiry
	ErrCheckFailed   = kv.ErrCheckFailed
	ErrFull          = kv.ErrFull
	ErrUnavailable   = kv.ErrUnavailable
	ErrTimeout       = kv.ErrTimeout
	ErrClosed        = kv.ErrClosed
	ErrDenied        = kv.ErrDenied
	ErrForgotten     = kv.ErrForgotten
)

// ErrDiskFull is ErrFull for lack of disk space. An error that matches it matches both.
var ErrDiskFull = kv.ErrDiskFull

// These are made once, since a miss is as common as a hit.
var (
	errNotFound        = kv.NotApplied(ErrNotFound)
	errExists          = kv.NotApplied(ErrExists)
	errVersionMismatch = kv.NotApplied(ErrVersionMismatch)
)

// CodeOf returns the cause of an operation's error as one stable word, such as
// "not_found" or "unavailable". It is empty for an error of any other origin.
func CodeOf(err error) string {
	if code, ok := errors.AsType[kv.Code](err); ok {
		return code.Name()
	}
	switch {
	case errors.Is(err, ErrNotFound):
		return "not_found"
	case errors.Is(err, ErrExists):
		return "exists"
	case errors.Is(err, ErrVersionMismatch):
		return "version_mismatch"
	case errors.Is(err, context.DeadlineExceeded):
		return ErrTimeout.Name()
	case errors.Is(err, context.Canceled):
		return "canceled"
	}
	return ""
}

// OutcomeOf returns "not_applied" or "unknown" for an operation's error, and is
// empty for an error of any other origin.
func OutcomeOf(err error) string {
	switch {
	case errors.Is(err, ErrOutcomeUnknown):
		return "unknown"
	case errors.Is(err, ErrNotApplied):
		return "not_applied"
	}
	return ""
}
