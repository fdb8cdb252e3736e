package redis

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/tests/differential"
)

var seeds = flag.Uint64("seeds", 4, "how many seeds to compare with Valkey")

func TestRepliesMatchValkey(t *testing.T) {
	valkey := differential.StartValkey(t)
	subject := serve(t, newTestGrid(), Config{}).Addr().String()
	assert.NoError(t, differential.CompareFraming(t.Context(), subject, valkey))
	for seed := range *seeds {
		opts := differential.Options{Seed: seed, Protocol: 2 + int(seed%2), Commands: 10_000}
		assert.NoError(t, differential.Compare(t.Context(), subject, valkey, opts))
	}
}

func TestCollectionsMatchValkey(t *testing.T) {
	valkey := differential.StartValkey(t)
	subject := func() string { return serve(t, newTestGrid(), Config{}).Addr().String() }
	assert.NoError(t, differential.CompareDescriptions(t.Context(), subject(), valkey))
	for seed := range *seeds {
		opts := differential.Options{Seed: seed, Protocol: 2 + int(seed%2), Commands: 2500}
		assert.NoError(t, differential.CompareCollections(t.Context(), subject(), valkey, opts))
	}
}

func TestBitmapsMatchValkey(t *testing.T) {
	valkey := differential.StartValkey(t)
	subject := serve(t, newTestGrid(), Config{}).Addr().String()
	for seed := range *seeds {
		opts := differential.Options{Seed: seed, Protocol: 2 + int(seed%2), Commands: 5000}
		assert.NoError(t, differential.CompareBitmaps(t.Context(), subject, valkey, opts))
	}
}
