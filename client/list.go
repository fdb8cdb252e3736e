package client

import "context"

// List is a key that holds values in a row. An index counts from 0 at the front, or from -1 at the back.
type List struct{ collection }

// List returns the list at key. It asks the grid nothing.
func (k Keyspace) List(key string) List { return List{collection{k, key}} }

// PushFront puts each value in turn at the front, and returns the list's length.
func (l List) PushFront(ctx context.Context, values ...[]byte) (length int64, err error) {
	return l.push(ctx, "lpush", values)
}

// PushBack puts each value in turn at the back, and returns the list's length.
func (l List) PushBack(ctx context.Context, values ...[]byte) (length int64, err error) {
	return l.push(ctx, "rpush", values)
}

func (l List) push(ctx context.Context, name string, values [][]byte) (int64, error) {
	if len(values) == 0 {
		return l.Len(ctx)
	}
	return l.count(ctx, name, values...)
}

// PopFront removes the first value and returns it, or [ErrNotFound].
func (l List) PopFront(ctx context.Context) ([]byte, error) {
	r, err := l.find(ctx, "lpop")
	return r.Bytes, err
}

// PopBack removes the last value and returns it, or [ErrNotFound].
func (l List) PopBack(ctx context.Context) ([]byte, error) {
	r, err := l.find(ctx, "rpop")
	return r.Bytes, err
}

// AwaitFront is PopFront that waits for a value until ctx ends. Those who wait are served in order.
func (l List) AwaitFront(ctx context.Context) ([]byte, error) {
	r, err := l.run(ctx, "blpop", forever)
	return item(r, 1).Bytes, err
}

// AwaitMove is AwaitFront that, in the same step, puts the value at the back of another list of
// the same database. A worker that keeps its jobs there loses none if it dies.
func (l List) AwaitMove(ctx context.Context, to string) ([]byte, error) {
	r, err := l.run(ctx, "blmove", []byte(to), []byte("left"), []byte("right"), forever)
	return r.Bytes, err
}

// Range returns the values from index first to last, both included.
func (l List) Range(ctx context.Context, first, last int64) ([][]byte, error) {
	r, err := l.run(ctx, "lrange", integer(first), integer(last))
	return each(r.Items, func(value Reply) []byte { return value.Bytes }), err
}

// Trim keeps only the values that Range would return.
func (l List) Trim(ctx context.Context, first, last int64) error {
	_, err := l.run(ctx, "ltrim", integer(first), integer(last))
	return err
}

// Remove removes the first occurrence of value, and reports whether there was one.
func (l List) Remove(ctx context.Context, value []byte) (found bool, err error) {
	n, err := l.count(ctx, "lrem", integer(1), value)
	return n > 0, err
}

// Len returns the number of values.
func (l List) Len(ctx context.Context) (int64, error) { return l.count(ctx, "llen") }
