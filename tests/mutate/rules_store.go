package main

func storeRules() []rule {
	return []rule{
		unit("a scan's cursor is a hash position, not a page", paged, "TestAWalkHidesNoKey",
			edit{paged + "/copy.go", "(from == x.from() || c.Position(e.Space, e.Key) >= from) && ", "from == x.from() && "}),
		unit("a hidden entry is never evicted", paged, "TestHiddenEntriesAreNeverNominated",
			edit{paged + "/evictor.go", " && !s.page.Space(i).Hidden()", ""}),
		unit("a hidden entry is in no scan", "node/internal/command", "TestNoCommandSeesAHiddenEntry",
			edit{"node/internal/command/resolve/segment.go", "case entry.Space != kv.MainSpace:", ""}),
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
			edit{paged + "/store.go", "s.evictor.nominate(bytes, eligible, yield)", `var drops []func()
				s.evictor.nominate(bytes, eligible, func(c store.Copy, space kv.Space, key []byte) {
					yield(c, space, key)
					name := string(key)
					drops = append(drops, func() { c.Delete(space, []byte(name)) })
				})
				for _, drop := range drops {
					drop()
				}`}),
	}
}
