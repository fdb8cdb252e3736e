package sim

import "github.com/pushgrid/pushgrid/bus/kv"

// CallUnrecorded makes a call that stays out of the history, and has to succeed.
func (c *Client) CallUnrecorded(op kv.Op) {
	c.step(func() { c.router.Submit(&kv.Call{Ops: []kv.Op{op}}, mustSucceed{c.world}) })
}

type mustSucceed struct{ *World }

func (w mustSucceed) Finished(call *kv.Call) {
	if call.Err != nil {
		w.fail("a call on %s fails: %v", call.Ops[0].Key, call.Err)
	}
}
