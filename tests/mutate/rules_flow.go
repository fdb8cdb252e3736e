package main

func flowRules() []rule {
	return []rule{
		story("a large call makes way for the release that it waits for", "TestALargeCallMakesWayForTheReleaseThatItWaitsFor",
			edit{chain + "transactions.go", " || c.awaitsRelease", ""}),
		story("a piece counts only for the answer that it was cut from", "TestThePiecesOfTwoAnswersDoNotMix",
			edit{chain + "large.go", "s.large.transfers++", ""}),
		story("a record that comes early waits for its turn", "TestASmallWriteOvertakesALargeRecordOnlyOfAnotherSegment",
			edit{chain + "early.go", "r.early = slices.Insert(r.early, i, m)", "_ = i"}),
		story("a head looks for a call in its ledger before it asks for its bytes", "TestALargeValueTravelsOnceHoweverOftenItsCallIsRetried",
			edit{chain + "large.go", "t.mayWrite && r.answerFromLedger(&t.call):", "false:"}),
		story("a write whose results have no room is not applied", "TestAWriteWithoutRoomForItsResultsIsNotApplied",
			edit{chain + "head.go", "if s.refuseUnlessRoom(c, size) {\n\t\treturn kv.OK, false\n\t}", "s.refuseUnlessRoom(c, size)"}),
		story("a call whose results were dropped has an unknown outcome", "TestARetryOfACallWhoseResultsWereDroppedIsNotToldThatItFailed",
			edit{chain + "ledger.go", "ok && s.outcomes[i].code == kv.ErrForgotten", "false"}),
		story("a head's limits go by chain", "TestAStuckChainHoldsUpOnlyItself",
			edit{chain + "load.go", "key := chain.Key()", "key := chain[:1].Key()"}),
		story("a router's window goes by chain", "TestAStuckChainHoldsUpOnlyItself",
			edit{"bus/wire/table.go", "t.Routes[i].Chain = numbers[chain]", "_ = i"}),
	}
}
