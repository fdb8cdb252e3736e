package client

import (
	"context"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Databases is how many a grid has. They are those that Redis clients SELECT.
const Databases = kv.Databases

// DB returns the keys of a database, from 0 to 15. A [Client] itself has those of
// database 0. With any other number, each operation fails with [ErrInvalid].
func (k Keyspace) DB(number int) Keyspace {
	space, err := kv.Database(number)
	if err != nil {
		return Keyspace{refuser{k.executor, kv.NotApplied(err)}}
	}
	if refused, ok := k.executor.(refuser); ok {
		k.executor = refused.Executor
	}
	return Keyspace{kv.In(k.executor, space)}
}

// refuser is an executor that fails every call.
type refuser struct {
	kv.Executor
	err error
}

func (r refuser) Do(_ context.Context, calls []kv.Call) {
	for i := range calls {
		calls[i].Err = r.err
	}
}
