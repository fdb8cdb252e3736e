// Package norace is for tests that cannot run under the race detector.
// `make test` runs their packages once more without it, and lists them for that.
package norace

import (
	"runtime/debug"
	"slices"
	"testing"
)

// Skip skips a test under the race detector, for a reason.
func Skip(t testing.TB, why string) {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip(why)
	}
}

// Sequential skips a test that starts no goroutine. The race detector
// would make it ten times as slow, and could find nothing.
func Sequential(t testing.TB) {
	t.Helper()
	Skip(t, "it has one goroutine, and runs without the race detector")
}

// FillsDisk skips a test that fills a whole disk. With the race detector Pebble also
// checks its own invariants, which makes that some thirty times slower.
func FillsDisk(t testing.TB) {
	t.Helper()
	Skip(t, "filling a disk takes too long under the race detector")
}
