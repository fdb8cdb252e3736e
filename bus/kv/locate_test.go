package kv

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/ring"
)

func TestLocateFindsTheSegment(t *testing.T) {
	segment, code := Locate([]Op{{Kind: Get, Key: []byte("{a}1")}, {Kind: Rename, Key: []byte("a"), Value: []byte("{a}2")}}, 1024)
	assert.Equal(t, OK, code)
	assert.Equal(t, ring.SegmentOf(ring.Slot([]byte("a")), 1024), segment)

	segment, code = Locate([]Op{{Kind: Scan, Segment: 7}}, 8)
	assert.Equal(t, OK, code)
	assert.Equal(t, 7, segment)
}

func TestLocateRefusesBadCalls(t *testing.T) {
	big := make([]byte, MaxValueSize+1)
	for name, tc := range map[string]struct {
		ops  []Op
		want Code
	}{
		"no operations":        {nil, ErrInvalid},
		"no kind":              {[]Op{{}}, ErrInvalid},
		"unknown kind":         {[]Op{{Kind: Count - 1}}, ErrInvalid},
		"no such segment":      {[]Op{{Kind: Count, Segment: 8}}, ErrInvalid},
		"segment with company": {[]Op{{Kind: Get}, {Kind: Count}}, ErrInvalid},
		"cursor past the end":  {[]Op{{Kind: Scan, Cursor: End}}, ErrInvalid},
		"a lock with company":  {[]Op{{Kind: Get}, {Kind: Lock}}, ErrInvalid},
		"long key":             {[]Op{{Kind: Get, Key: big[:MaxKeySize+1]}}, ErrKeyTooLarge},
		"long destination":     {[]Op{{Kind: Rename, Value: big[:MaxKeySize+1]}}, ErrKeyTooLarge},
		"long value":           {[]Op{{Kind: Put, Value: big}}, ErrValueTooLarge},
		"unknown expiry":       {[]Op{{Kind: Put, Expiry: Expiry{Mode: At + 1}}}, ErrBadExpiry},
		"too many bytes":       {slices.Repeat([]Op{{Kind: Put, Value: big[1:]}}, 5), ErrCallTooLarge},
		"too many operations":  {make([]Op, MaxCallOps+1), ErrCallTooLarge},
	} {
		_, code := Locate(tc.ops, 8)
		assert.Equal(t, tc.want, code, name)
	}
}

func TestACallSpansTheSegmentsOfItsKeysAndDestinations(t *testing.T) {
	b, f, a := []byte("b"), []byte("f"), []byte("a") // Slots 3300, 3168 and 15495.
	assert.False(t, Spans([]Op{{Kind: Get, Key: b}, {Kind: Put, Key: f, Value: a}}, 8))
	assert.True(t, Spans([]Op{{Kind: Get, Key: b}, {Kind: Get, Key: f}}, ring.Slots))
	assert.True(t, Spans([]Op{{Kind: Get, Key: b}, {Kind: Get, Key: a}}, 8))
	assert.True(t, Spans([]Op{{Kind: Copy, Key: b, Value: a}}, 8))
}

func TestWrites(t *testing.T) {
	assert.False(t, Writes([]Op{{Kind: Get}, {Kind: Stat}, {Kind: Check}, {Kind: Count}, {Kind: Scan}, {Kind: Dump}}))
	assert.True(t, Writes([]Op{{Kind: Get}, {Kind: Expire}}))
}

func TestCodesHaveDistinctNames(t *testing.T) {
	seen := map[string]bool{"": true}
	for code := OK; code.Known(); code++ {
		assert.False(t, seen[code.Name()], "code %d", code)
		assert.NotEmpty(t, code.Error())
		seen[code.Name()] = true
	}
}

func TestErrorsMatchOneOutcomeAndTheirCause(t *testing.T) {
	refused, unknown := NotApplied(ErrFull), OutcomeUnknown(ErrTimeout)
	assert.True(t, errors.Is(refused, ErrNotApplied) && errors.Is(refused, ErrFull) && !errors.Is(refused, ErrOutcomeUnknown))
	assert.True(t, errors.Is(unknown, ErrOutcomeUnknown) && errors.Is(unknown, ErrTimeout) && !errors.Is(unknown, ErrNotApplied))
}
