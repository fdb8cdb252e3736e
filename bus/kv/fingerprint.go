package kv

import "github.com/zeebo/xxh3"

// Fingerprint is a hash of all of the entry. Owners compare theirs, so it is part of
// the grid's format.
func (e Entry) Fingerprint() uint64 {
	seed := xxh3.HashSeed(e.Key, e.Version) + uint64(e.Deadline)
	if e.Traits != (Traits{}) {
		seed = xxh3.HashSeed(e.AppendTraits(make([]byte, 0, TraitsSize)), seed)
	}
	return xxh3.HashSeed(e.Value, seed)
}
