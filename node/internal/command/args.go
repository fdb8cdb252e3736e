package command

import "github.com/pushgrid/pushgrid/node/internal/command/resolve"

// IsWord reports whether arg is the lower-case word, in any case.
func IsWord(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, c := range arg {
		if lower(c) != word[i] {
			return false
		}
	}
	return true
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c - 'A' + 'a'
	}
	return c
}

func intArg(arg []byte) (int64, error) {
	n, ok := resolve.ParseInt(arg)
	if !ok {
		return 0, errNotInteger
	}
	return n, nil
}
