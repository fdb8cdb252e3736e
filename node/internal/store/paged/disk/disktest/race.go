package disktest

import (
	"runtime/debug"
	"slices"
	"testing"
)

// SkipUnderRace skips a test that fills a whole disk. With the race detector Pebble also
// checks its own invariants, which makes that some thirty times slower. `make test` runs
// such tests once more without it.
func SkipUnderRace(t *testing.T) {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("filling a disk takes too long under the race detector")
	}
}
