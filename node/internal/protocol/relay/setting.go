package relay

import (
	"cmp"

	"github.com/pushgrid/pushgrid/bus/wire"
)

// setting is a number on which all members come to agree, and which lasts while any of them runs.
// Of two the one with the higher version wins, or else the higher number.
type setting struct {
	version uint64
	value   uint32
}

func (s setting) message() wire.Message {
	return wire.Message{Verb: configured, Number: s.version, Body: wire.AppendUint(nil, uint64(s.value))}
}

// Setting returns the grid's, if it has ever been configured.
func (r *Relay) Setting() (value uint32, configured bool) {
	return r.setting.value, r.setting.version > 0
}

// Configure changes the setting. The relay must be Informed.
func (r *Relay) Configure(value uint32) { r.adopt(setting{r.setting.version + 1, value}) }

// adopt passes a newer setting on, in case its author dies before all have it.
func (r *Relay) adopt(s setting) {
	if cmp.Or(cmp.Compare(s.version, r.setting.version), cmp.Compare(s.value, r.setting.value)) > 0 {
		r.setting = s
		r.sendAll(s.message())
	}
}
