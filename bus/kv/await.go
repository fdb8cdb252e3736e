package kv

// Operations for commands that block. Each has in Value a probe: a command on Key that only
// reads, packed as for ReadCommand. Its reply says how many waiters could be served: a count,
// none if it is null, and otherwise all. Waiters with the same probe form a line at the head.
// Number is the waiter's own, chosen at random, and Version its place in the line, or 0.
const (
	// Await asks whether the probe finds anything, which Result.Applied says. With an Expiry
	// it is a poll: the head keeps it until then, unless the answer becomes yes. Without one it
	// is a look, which is linearizable, and whose Result.Code says if the probe has failed.
	//
	// A call of several is not atomic. It has all the results of looks, but only the first of polls.
	Await Kind = iota + 48
	// AwaitTurn is Await for a waiter that takes what it finds. It joins the line, and the
	// answer is yes only if there is enough for those ahead too. Result.Version is its place, and
	// Result.Found says that there is more than enough for the whole line.
	AwaitTurn
	// TakeTurn comes first in a call, which then runs after those of the waiters ahead. It ends
	// the call with ErrCheckFailed if that leaves nothing. Otherwise the waiter leaves the line.
	TakeTurn
	// LeaveLine gives up a place. A call of these finishes at once, and is delivered afterwards.
	LeaveLine
)

// Probes reports whether k is one of the kinds for commands that block.
func (k Kind) Probes() bool { return Await <= k && k <= LeaveLine }

// Waits reports whether k concerns only a line. Such operations share a call with no other kind.
func (k Kind) Waits() bool { return k.Probes() && k != TakeTurn }

// OnlyWait reports whether calls are one that Waits, which may take long and fetches nothing.
func OnlyWait(calls []Call) bool {
	return len(calls) == 1 && len(calls[0].Ops) > 0 && calls[0].Ops[0].Kind.Waits()
}
