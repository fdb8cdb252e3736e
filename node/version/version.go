// Package version says which Pushgrid a program was built from. It stands apart from
// package node so that the command line can ask without linking a node.
package version

import (
	"cmp"
	"runtime/debug"
)

const modulePath = "github.com/pushgrid/pushgrid"

// stamp is set by the linker in a release.
var stamp string

// String returns the version of Pushgrid that is linked into this program.
func String() string { return cmp.Or(stamp, moduleVersion(), "devel") }

// moduleVersion returns what the go command recorded, from go.mod or from git.
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == modulePath && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return ""
}
