// Package flow has what callers and heads share of flow control.
//
// A request states how many bytes of results its caller has room for. A head that has
// more says how many, and the caller asks again when it has that room. Operations or
// results that are large go in pieces, which their receiver asks for a few at a time,
// so nothing waits in NATS and nothing queues behind them. A retry of such a call is a
// small question. What a caller may send unasked falls as a head's callers grow in number.
package flow

import "time"

// ShareLife is how long a caller may count on the share that a head has told it of.
const ShareLife = time.Second

// Limits are the sizes, in bytes, at which callers are held back.
type Limits struct {
	// Whole is the most that goes in one message. Anything longer is large.
	Whole int
	// Piece is the size of a piece, and Ahead how much may be asked for at once. A
	// call longer than a piece is not sent twice unless its head asks for it.
	Piece, Ahead int
	// Window bounds what a router has in flight: requests, and room for their results.
	Window int
	// Trivial results are not worth counting or releasing.
	Trivial int

	// The rest are a member's.

	// Unasked is shared out among a member's callers, for the operations that they send
	// without being asked. All of it may be waiting in NATS at once.
	Unasked int
	// Waiting bounds the calls that cannot run yet, and Unsent the answers that are yet
	// to be handed to NATS.
	Waiting, Unsent int
	// Uncommitted bounds the records on their way down the member's chains, with the
	// answers that wait for them, and Large all that is large and under way.
	Uncommitted, Large int
	// Remembered bounds the results that are kept for retries.
	Remembered int
}

// Default returns the limits that nodes and clients run with.
func Default() Limits {
	return Limits{
		Whole: 512 << 10, Piece: 32 << 10, Ahead: 1 << 20, Window: 8 << 20, Trivial: 1 << 10,
		Unasked: 12 << 20, Waiting: 8 << 20, Unsent: 4 << 20, Uncommitted: 16 << 20, Large: 40 << 20, Remembered: 8 << 20,
	}
}

// Admits reports whether one who has own bytes of a limit, of which total are taken, may
// take more. It may while it has less than is left, and always if it has none. Those who
// are stuck therefore never take it all, and those who are busy get equal shares.
func Admits(own, total, limit int) bool { return own == 0 || own < limit-total }
