// Package client reads and writes a Pushgrid grid over a NATS connection.
//
// A [Client] sends each call straight to the head of its segment, puts concurrent
// calls in one message, and retries under one operation id, so a call is applied
// at most once whatever moves or fails meanwhile. It uses core NATS only.
//
// Keys are strings of any bytes. Every error from an operation matches either
// [ErrNotApplied] or [ErrOutcomeUnknown], and also its cause, such as [ErrNotFound].
//
// To follow membership and rehashes, see package
// [github.com/pushgrid/pushgrid/client/observer].
package client
