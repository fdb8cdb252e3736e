package main

func blockingRules() []rule {
	const waiter, turns = "client/blocking/waiter.go", chain + "turns.go"
	return []rule{
		story("no try is made for a client that has gone", "TestAClientThatHasGoneIsGivenNoElement",
			edit{waiter, "case now == Gone && w.step != Done:", "case now == Gone && w.step == Poll:"}),
		unit("a connection is checked before each try that follows a wait", "node/internal/frontend/redis", "TestABlockedClientThatHangsUpIsGivenNothing",
			edit{"node/internal/frontend/redis/block.go", " || b.conn.sock.HungUp()", ""}),
		story("a try that was sent twice is recorded even if it finds nothing", "TestATryThatArrivesLateTakesNothing",
			edit{turns, "c.Attempt == 1 && ", ""}),
		story("a timeout ends a wait only once the keys have been seen", "TestATimeoutDoesNotSayThatAListIsEmptyUnseen",
			edit{waiter, "now == TimeIsUp && w.step == Poll", "now == TimeIsUp"}),
		story("tries run in the order of their line", "TestWaitersAreServedInOrderWhoeverAnswersFirst",
			edit{turns, "case ahead[len(ahead)-1].offered:", "case false:"}, edit{turns, "case c.mayGoUnrecorded():", "case false:"}),
		story("a newcomer goes behind those that wait", "TestANewcomerDoesNotTakeTheElementOfOneThatWaits",
			edit{turns, "case c.mayGoUnrecorded():", "case false:"}),
		story("a new head gives waiters the time to take their places", "TestWaitersKeepTheirOrderAtANewHead",
			edit{turns, "l.opens = now + regroupTime", "_ = now"}),
	}
}
