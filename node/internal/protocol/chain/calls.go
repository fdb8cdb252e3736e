package chain

func (r *Replica) countRead() {
	r.calls++
	r.set.counters.Reads++
}

// countWrite counts a call's record on the one owner that ran it.
func (r *Replica) countWrite() {
	if r.leads {
		r.calls++
	}
}

// TakeCalls returns the number of calls run on this copy since it was last asked.
func (r *Replica) TakeCalls() (calls uint64) {
	calls, r.calls = r.calls, 0
	return calls
}
