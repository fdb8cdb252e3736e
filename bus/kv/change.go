package kv

// Cause says why a key changed.
type Cause uint8

// The causes of a change. All but Written remove the key.
const (
	Written Cause = iota
	Deleted
	Expired
	Evicted
)

// String returns the name under which key-change events are published.
func (c Cause) String() string { return [...]string{"put", "delete", "expire", "evict"}[c] }

// Change is what an operation came to, as the head decided it: an increment
// becomes the sum, a TTL becomes a deadline.
type Change struct {
	Cause    Cause
	Key      []byte
	Value    []byte
	Deadline int64
}
