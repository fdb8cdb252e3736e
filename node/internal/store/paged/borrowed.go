package paged

// Pages that arrive in a push may stay in the buffer that they came in, which spares the
// receiver a copy and the collector the garbage. They then form a ring of siblings. One
// left behind would pin the whole buffer, so all move out before any of them changes.
//
// Page faults on those buffers take a third of the receiver's time, and more with huge pages.

// slackIn returns the bytes that keeping a buffer of this size would waste, and whether
// that is as little as copies of the arrivals might: the allocator adds up to an eighth.
func (s *Store) slackIn(buffer int, arrivals []arrival) (slack int, keep bool) {
	slack = s.pool.Footprint(buffer)
	for i := range arrivals {
		if arrivals[i].borrowed {
			slack -= arrivals[i].page.Size()
		}
	}
	// Pages that are also on disk leave memory one by one.
	return slack, slack <= buffer/8 && !s.Durable()
}

// borrow makes r a sibling of first, unless that is nil. It returns the ring's first.
func (c *cache) borrow(r, first *resident, slack int) *resident {
	if first != nil {
		r.sibling, first.sibling = first.sibling, r
		return first
	}
	r.sibling, r.slack = r, int64(slack)
	c.recharge(r)
	return r
}

// copyBorrowedBytes gives r and its siblings bytes of their own, if they have none.
func (s *Store) copyBorrowedBytes(r *resident) {
	for r.sibling != nil {
		next := r.sibling
		r.sibling, r.slack = nil, 0
		r.Detach(s.pool)
		s.cache.recharge(r)
		r = next
	}
}
