package admin

import "github.com/pushgrid/pushgrid/bus/kv"

// Hot has nodes watch which keys are used for Command.Seconds, and then answer with Reply.Heat.
const Hot Verb = "hot"

// The limits of a Hot command.
const (
	MaxHotSeconds = 60
	MaxHotKeys    = 1000
	// MaxHotKeySize is as much of a key as is looked at. Keys that agree so far count as one.
	MaxHotKeySize = 256
)

// Heat says which keys were used on a node's copies for a while.
type Heat struct {
	Seconds float64 `json:"seconds"`
	// Operations counts those on all keys.
	Operations uint64 `json:"operations"`
	// Keys are the most used, in falling order.
	Keys []HotKey `json:"keys"`
}

// HotKey has the operations on one key. On a busy node they are estimated from a sample.
type HotKey struct {
	Database kv.Space `json:"db"`
	Key      []byte   `json:"key"`
	Reads    float64  `json:"reads"`
	Writes   float64  `json:"writes"`
}
