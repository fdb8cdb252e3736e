package disk

import (
	"bytes"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// newMerger joins a page's image and patches as Pebble's own merger does, whose name it
// therefore keeps. Given the image, it also applies the patches, so that a compaction
// frees the space of the entries that they delete.
func newMerger(applyPatches func(stored []byte) []byte) *pebble.Merger {
	return &pebble.Merger{
		Name: pebble.DefaultMerger.Name,
		Merge: func(_, value []byte) (pebble.ValueMerger, error) {
			return &pageMerger{applyPatches: applyPatches, newer: bytes.Clone(value)}, nil
		},
	}
}

type pageMerger struct {
	applyPatches func(stored []byte) []byte
	// older has the parts that come before newer, last first.
	older [][]byte
	newer []byte
}

func (m *pageMerger) MergeNewer(value []byte) error {
	m.newer = append(m.newer, value...)
	return nil
}

func (m *pageMerger) MergeOlder(value []byte) error {
	m.older = append(m.older, bytes.Clone(value))
	return nil
}

func (m *pageMerger) Finish(includesImage bool) ([]byte, io.Closer, error) {
	slices.Reverse(m.older)
	stored := bytes.Join(append(m.older, m.newer), nil)
	if includesImage {
		stored = m.applyPatches(stored)
	}
	return stored, nil, nil
}
