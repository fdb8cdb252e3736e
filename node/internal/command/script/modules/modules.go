// Package modules has the libraries that Redis adds to Lua: cjson, cmsgpack, struct and bit.
// They are written here because scripts depend on their every habit, and because they must
// pay the sandbox for their work.
package modules

import "github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"

// Install gives a machine all four.
func Install(m *sandbox.Machine) {
	installJSON(m)
	installMessagePack(m)
	installStruct(m)
	installBit(m)
}
