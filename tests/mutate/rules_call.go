package main

func callRules() []rule {
	return []rule{
		story("a read deletes a key that it finds expired", "TestAReadCommitsAnExpiryBeforeItAnswers",
			edit{chain + "read.go", " || len(out.Changes) > 0 {\n\t\tif !r.writable()", " {\nif !r.writable()"}),
		story("a read answers only once that delete is committed", "TestAReadCommitsAnExpiryBeforeItAnswers",
			edit{chain + "read.go", "settled = false", ""}),
		story("a read waits for an uncommitted put", "TestAReadWaitsForTheWriteThatItSees",
			edit{chain + "read.go", "out.Newest <= r.committed", "true"}),
		story("a read waits for an uncommitted delete", "TestAReadWaitsForTheWriteThatItSees",
			edit{chain + "read.go", "r.removed <= r.committed", "true"}),
		story("a later owner always applies a record", "TestALaterOwnerAppliesARecordEvenWhenFull",
			edit{chain + "set.go", "case r == nil:", "case r == nil, m.Verb == wire.Replicate && s.Store.Room() < int64(len(m.Body)):"}),
		story("a later owner reports its room", "TestAHeadRefusesOnBehalfOfTheFullestOwner",
			edit{core + "pulse.go", "Room: m.cfg.Store.Room(),", "Room: m.cfg.MaxMemory,"}),
		story("a head refuses on behalf of the fullest owner", "TestAHeadRefusesOnBehalfOfTheFullestOwner",
			edit{chain + "room.go", "return known.bytes", "return s.Store.Room()"}),
		story("a head evicts on behalf of the fullest owner", "TestAHeadEvictsOnBehalfOfTheFullestOwner",
			edit{chain + "reclaim.go", "r.chain.Has(e.owner)", "e.owner == e.host.ID()"}),
		story("a delete always passes", "TestADeletePassesWhenAnOwnerIsFull",
			edit{chain + "room.go", "if out.Grows > 0 {", "if true {"}),
		story("outcomes travel with a pushed segment", "TestARetryAtANewHeadGetsTheFirstResult",
			edit{chain + "replica.go", "dst = r.ledger.append(dst);", "dst = wire.AppendUint(dst, r.ledger.floor);"}),
		story("an unknown id at or below the forgotten stamp is refused", "TestARetryOfAForgottenCallIsNotAppliedAgain",
			edit{chain + "ledger.go", "if id.Born <= l.floor {", "if false {"}),
		story("the forgotten stamp travels with a pushed segment", "TestARetryOfAForgottenCallIsNotAppliedAgain",
			edit{chain + "ledger.go", "wire.AppendUint(dst, l.floor)", "wire.AppendUint(dst, 0)"}),
		story("LOST forgets every earlier call", "TestACallFromBeforeLostIsNotAppliedAgain",
			edit{chain + "head.go", " || c.Generation != r.generation", ""}),
		unit("not applied requires that every attempt was refused", "client/route", "TestEachErrorSaysWhetherTheCallMayHaveBeenApplied",
			edit{"client/route/router.go", "f.open &^= attemptBit(p.Attempt)", "f.open = 0"}),
	}
}
