package main

func slowRules() []rule {
	const impaired, fitness = "events/impaired.go", "node/internal/protocol/fitness/"
	return []rule{
		story("a member that takes itself out keeps the segments that have no other live owner", "TestTheOnlyOwnerKeepsItsSegmentsUntilItHasHandedThemOver",
			edit{impaired, "g.Chain.Has(e.By) && !s.Available(g)", "false"}),
		unit("it keeps no other segments", "events", "TestASuccessorTakesOnlyTheSegmentsThatHaveNoOtherLiveOwner",
			edit{impaired, " && !s.Available(g)", ""}),
		story("its successor waits out the leases that it granted", "TestASuccessorWaitsOutTheLeasesOfTheMemberThatItReplaces",
			edit{chain + "replica.go", "r.keepQuiet(r.set.Peers.GrantsEnd())", ""}),
		story("impaired members are taken back when they are needed", "TestOfTwoMembersTheSlowOneGoesAndReturnsWhenItIsNeeded",
			edit{impaired, "staying < impaired {", "staying < 0*impaired {"}),
		story("a member goes only if half of the grid is clearly better", "TestSlownessThatMostShareTakesOutNobody",
			edit{fitness + "fitness.go", "passed > 0 && 2*passed >= grid.Size", "passed > 0"}),
		story("a thin link is measured before its member returns", "TestASlowMemberIsOutUntilItIsWell",
			edit{fitness + "link.go", "s.Capacity < mendedAt*l.tooThin", "false"}),
		story("late answers from most members are no evidence against them", "TestSlownessThatMostShareTakesOutNobody",
			edit{liveness + "judge.go", "silence = d.sinceAnswer(p, since)", "_ = since"},
			edit{liveness + "judge.go", "v.Probe = stopped", "v.Probe = stopped || true"}),
		story("a member that has not been heard yet has not vanished", "TestAFarSuccessorIsNotTakenForDead",
			edit{liveness + "judge.go", "p.heard != never && d.now-p.heard > deadAfter", "d.now-max(p.heard, p.added) > deadAfter"}),
		story("a read without a lease waits for the chain to confirm it", "TestAReadWithoutALeaseWaitsForTheChain",
			edit{chain + "read.go", "if confirm || ", "if "}),
	}
}
