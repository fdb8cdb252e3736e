package main

func placementRules() []rule {
	const placement = "node/internal/protocol/placement/"
	return []rule{
		story("placement gives no member more than it can hold", "TestASmallJoinerGetsWhatItCanHold",
			edit{placement + "survey.go", "capacities[id] = r.Capacity", "capacities[id] = r.Capacity << 20"}),
		story("placement waits to learn a joiner's capacity", "TestAViewWaitsToLearnAJoinersCapacity",
			edit{placement + "planner.go", "!known && waited < firstAnswerWait", "!known && waited < answerWait"}),
		story("placement for room makes writes wait, not fail or evict", "TestWritesWaitForASmallNodeToBeRelieved",
			edit{chain + "room.go", "return s.host.Now() < s.roomExpected", "return false"}),
		story("placement for room is waited for before its view", "TestWritesWaitForTheViewThatRelievesASmallNode",
			edit{chain + "room.go", "s.ExpectRoom(viewWait)", "s.ExpectRoom(0)"}),
		story("placement ignores a burst", "TestAnEvenGridAppendsNothingUnderSteadyLoadAndBursts",
			edit{placement + "planner.go", "return excess(target) >= excess(present)", "return excess(target) < 0"}),
		story("placement restores missing copies first", "TestBalanceWaitsForMissingCopies",
			edit{placement + "planner.go", "!s.Settled() || len(p.samples)", "len(p.samples)"}),
		story("placement sends nothing that format 1 lacks", "TestNoFiguresAreSentInFormat1",
			edit{placement + "placement.go", "s.Grid.Format >= 2", "s.Exists()"}),
	}
}
