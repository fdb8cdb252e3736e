package command

import "iter"

// KeyRange says which arguments are keys. The zero value is for a command without any.
type KeyRange struct {
	// These are the keys with fixed places. A negative last counts from the end.
	first, last, step int
	// countAt, unless 0, is the place of a number that so many more keys follow.
	countAt int
	// streams says that the keys are the first half of what follows the word STREAMS.
	streams bool
}

// Where commands have their keys.
var (
	OneKey   = KeyRange{first: 1, last: 1, step: 1}
	TwoKeys  = KeyRange{first: 1, last: 2, step: 1}
	AllKeys  = KeyRange{first: 1, last: -1, step: 1}
	KeyPairs = KeyRange{first: 1, last: -1, step: 2}
	// CountedKeys follow their number, which is the second argument. There may be none.
	CountedKeys = KeyRange{countAt: 2}

	subcommandKey     = KeyRange{first: 2, last: 2, step: 1}
	keysBeforeTimeout = KeyRange{first: 1, last: -2, step: 1}
	countedKeysFirst  = KeyRange{countAt: 1}
	keyAndCountedKeys = KeyRange{first: 1, last: 1, step: 1, countAt: 2}
	streamKeys        = KeyRange{streams: true}
)

const errTooFewKeys = Refusal("ERR Number of keys can't be greater than number of args")

// CountKeys returns the number of CountedKeys in args.
func CountKeys(args [][]byte) (int, error) {
	switch count, err := intArg(args[CountedKeys.countAt]); {
	case err != nil:
		return 0, err
	case count >= int64(len(args)-CountedKeys.countAt):
		return 0, errTooFewKeys
	case count < 0:
		return 0, Refusal("ERR Number of keys can't be negative")
	default:
		return int(count), nil
	}
}

// Any reports whether there are keys.
func (k KeyRange) Any() bool { return k != KeyRange{} }

// movable reports whether it takes the arguments to tell where the keys are.
func (k KeyRange) movable() bool { return k.countAt > 0 || k.streams }

// In returns the keys among args, which must fit the command's arity. It leaves out those
// that malformed arguments do not let it find, and the command then refuses them.
func (k KeyRange) In(args [][]byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		last := k.last
		if last < 0 {
			last += len(args)
		}
		for i := k.first; i > 0 && i <= last; i += k.step {
			if !yield(args[i]) {
				return
			}
		}
		for _, key := range k.movableIn(args) {
			if !yield(key) {
				return
			}
		}
	}
}

func (k KeyRange) movableIn(args [][]byte) [][]byte {
	switch {
	case k.countAt > 0:
		if count, _ := intArg(args[k.countAt]); 0 < count && count < int64(len(args)-k.countAt) {
			return args[k.countAt+1:][:count]
		}
	case k.streams:
		for i := 1; i < len(args); i += 2 { // Each option before them has one argument.
			if rest := args[i+1:]; IsWord(args[i], "streams") {
				return rest[:len(rest)/2]
			}
		}
	}
	return nil
}
