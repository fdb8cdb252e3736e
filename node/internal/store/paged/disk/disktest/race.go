package disktest

import (
	"testing"

	"github.com/pushgrid/pushgrid/tests/norace"
)

// SkipUnderRace skips a test that fills a whole disk. With the race detector Pebble also
// checks its own invariants, which makes that some thirty times slower.
func SkipUnderRace(t *testing.T) {
	t.Helper()
	norace.Skip(t, "filling a disk takes too long under the race detector")
}
