package main

func storeRules() []rule {
	return []rule{
		unit("a scan's cursor is a hash position, not a page", paged, "TestAWalkHidesNoKey",
			edit{paged + "/copy.go", "(from == x.from() || c.Position(e.Space, e.Key) >= from) && ", "from == x.from() && "}),
		unit("a hidden entry is never evicted", paged, "TestHiddenEntriesAreNeverNominated",
			edit{paged + "/evictor.go", " && !s.page.Space(i).Hidden()", ""}),
		unit("a scan has only the keys of its own space", "node/internal/command", "TestNoCommandSeesAnotherKeySpace",
			edit{"node/internal/command/resolve/segment.go", "case entry.Space != op.Space:", ""}),
		unit("a hidden entry is in no count, even after a restart", paged, "TestKeySpacesStayApartThroughPushesAndRestarts",
			edit{paged + "/journal.go", "x.count > 0 && c.table.others != nil", "false"}),
		unit("an unavailable segment fails a scan", "bus/kv", "TestAnUnavailableSegmentFailsScanAndCount",
			edit{"bus/kv/keyspace.go", "return nil, 0, call.Err", "segment = segments.from(segment + 1)\ncontinue"}),
		unit("Ristretto drops no page of a store without a disk", paged, "TestNoPageIsLostBeyondTheLimit",
			edit{paged + "/store.go", "limit := int64(unlimited)", "limit := s.maxMemory"}),
		unit("Ristretto drops no page that is yet to reach the disk", paged, "TestACopyActsLikeAMap",
			edit{paged + "/journal.go", "j.cache.pin(r)", ""},
			edit{paged + "/journal.go", "j.cache.unpin(r)", "_ = r"}),
		unit("a nominated key stays until the head deletes it", paged, "TestNominate",
			edit{paged + "/store.go", "s.evictor.nominate(bytes, sampler, yield)", `func() bool {
				var drops []func()
				s.evictor.nominate(bytes, sampler, func(c store.Copy, e kv.Entry) {
					space, key := e.Space, e.Key
					yield(c, e)
					name := string(key)
					drops = append(drops, func() { c.Delete(space, []byte(name)) })
				})
				for _, drop := range drops {
					drop()
				}
				return false
			}()`}),
		unit("a page that has changed since it was read from disk is read again", paged, "TestAFetchInstallsNoPageThatIsOutOfDate",
			edit{paged + "/copy.go", "delete(c.store.reading, x.id)", ""}),
		story("a call that needs a cold page has no outcome yet", "TestCallsRecordsAndScansFetchColdPages",
			edit{chain + "cold.go", "len(out.Cold) == 0", "true"}),
		story("the short cut answers no read of a cold page", "TestCallsRecordsAndScansFetchColdPages",
			edit{chain + "read.go", "len(out.Cold) > 0 || ", ""}),
		story("a push's messages keep their order behind one that waits", "TestPushesAndDeltasFetchColdPages",
			edit{"rehash/receiver.go", "len(t.waiting) > 0 || ", ""}),
		story("a large read forgets what it has gathered of a key that changes", "TestALargeReadOfColdKeysSeesOnePointInTime",
			edit{chain + "replica.go", "delete(g.entries, string(c.Key))", "_ = g"}),
		story("an audit makes up for changes ahead of its cursor", "TestAnAuditInSlicesDigestsOnePointOfHistory",
			edit{chain + "audit.go", "r.audit.seq == 0 || r.Position", "true || r.Position"}),
		story("a clear ends an audit", "TestAnAuditEndsWithoutADigestWhenItsSegmentIsCleared",
			edit{chain + "replica.go", "r.past.removedBy, r.audit.seq = seq, seq, 0", "r.past.removedBy = seq, seq"}),
		story("an exhausted disk takes no values", "TestAnExhaustedDiskTakesNoValuesEvenInPlaceOfOthers",
			edit{chain + "room.go", "r.stored && storesValues(ops, out)", "false"}),
		story("a push is given up for an exhausted disk", "TestAPushIsGivenUpWhenTheReceiversDiskFills",
			edit{"rehash/receiver.go", "r.giveUpIfExhausted()", ""}),
		unit("a full disk is met with the reserve", paged, "TestAStoreStartsAndDeletesOnADiskThatSomethingElseHasFilled",
			edit{paged + "/disk/guard.go", "case g.reserve.release(g.priority):", ""}),
	}
}
