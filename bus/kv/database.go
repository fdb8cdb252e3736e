package kv

import (
	"context"
	"fmt"
)

// Databases is how many key spaces users have. They are numbered from MainSpace.
const Databases = 16

// EveryDatabase is a Number for Count and Clear.
const EveryDatabase = 1

// Database returns the key space of a database's number.
func Database(number int) (Space, error) {
	if number < 0 || number >= Databases {
		return 0, fmt.Errorf("%w: a database is from 0 to %d, not %d", ErrInvalid, Databases-1, number)
	}
	return Space(number), nil
}

// In returns an executor whose operations are all in one key space. It sets their Space
// and ToSpace, in place.
func In(ex Executor, space Space) Executor {
	if in, ok := ex.(inSpace); ok {
		ex = in.Executor
	}
	if space == MainSpace {
		return ex
	}
	return inSpace{ex, space}
}

type inSpace struct {
	Executor
	space Space
}

func (in inSpace) Do(ctx context.Context, calls []Call) {
	for _, call := range calls {
		for i := range call.Ops {
			call.Ops[i].Space, call.Ops[i].ToSpace = in.space, in.space
		}
	}
	in.Executor.Do(ctx, calls)
}

// InMainSpace reports whether ops address no other, as they must in a grid of format 1.
func InMainSpace(ops []Op) bool {
	for i := range ops {
		if ops[i].Space|ops[i].ToSpace != MainSpace {
			return false
		}
	}
	return true
}
