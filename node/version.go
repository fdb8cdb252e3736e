package node

import (
	"cmp"
	"runtime/debug"
)

const modulePath = "github.com/pushgrid/pushgrid"

// stamp is set by the linker in a release.
var stamp string

// Version returns the version of Pushgrid that is linked into this program.
func Version() string { return cmp.Or(stamp, moduleVersion(), "devel") }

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
