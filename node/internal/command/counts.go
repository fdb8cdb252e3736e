package command

import (
	"bytes"
	"math"
	"strconv"

	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

const (
	errNoKeys        = Refusal("ERR numkeys should be greater than 0")
	errNegativeLimit = Refusal("ERR LIMIT can't be negative")
)

// intAtLeast reads an integer, and has one refusal for all that is wrong with it.
func intAtLeast(arg []byte, least int64, refusal Refusal) (int64, error) {
	n, ok := resolve.ParseInt(arg)
	if !ok || n < least {
		return 0, refusal
	}
	return n, nil
}

// countArg reads an integer, and has a refusal for one that is negative.
func countArg(arg []byte, ifNegative Refusal) (int64, error) {
	n, err := intArg(arg)
	if n < 0 {
		return 0, ifNegative
	}
	return n, err
}

// negatableArg reads an integer whose sign has a meaning of its own.
func negatableArg(arg []byte) (int64, error) {
	n, err := intArg(arg)
	if n == math.MinInt64 {
		return 0, Refusal("ERR value is out of range, value must between -9223372036854775807 and 9223372036854775807")
	}
	return n, err
}

// optionalCount reads what follows the key of a pop. Without a count it is for one member.
func optionalCount(args [][]byte) (count int64, given bool, err error) {
	switch len(args) {
	case 0:
		return 1, false, nil
	case 1:
		count, err = intAtLeast(args[0], 0, "ERR value is out of range, must be positive")
		return count, true, err
	}
	return 0, false, ErrSyntax
}

// parseUint reads a cursor or half of a stream's id, which unlike other integers may have
// spaces, a plus sign and zeros in front.
func parseUint(text []byte) (uint64, bool) {
	digits := bytes.TrimPrefix(bytes.TrimLeft(text, " \t\n\v\f\r"), []byte("+"))
	n, err := strconv.ParseUint(string(digits), 10, 64)
	return n, err == nil
}
