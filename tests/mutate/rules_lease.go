package main

func leaseRules() []rule {
	return []rule{
		story("a head reads only under a lease from every other owner", "TestACutOffHeadStopsAnswering",
			edit{chain + "read.go", "return r.set.Peers.Leased(r.chain)", "return true"}),
		story("no lease is granted to a member that is down", "TestANewHeadWaitsOutTheLeaseThatItGranted",
			edit{liveness + "detector.go", "delete(d.byID, p.id)\n\t\td.outnumbered = false\n\t\treturn true", "return false"}),
		story("a new head answers nothing while a lease that it granted may run", "TestANewHeadWaitsOutTheLeaseThatItGranted",
			edit{chain + "replica.go", "r.keepQuiet(r.set.Peers.GrantsEnd())", ""}),
		story("a head that drops an owner answers nothing while that one's lease may run", "TestAHeadWaitsOutTheLeaseOfALaterOwner",
			edit{chain + "replica.go", "r.keepQuiet(r.set.Peers.GrantsEnd())", "if !r.leads {\nr.keepQuiet(r.set.Peers.GrantsEnd())\n}"}),
		story("nor does it commit what that owner lacks", "TestAHeadWaitsOutTheLeaseOfALaterOwner",
			edit{chain + "replica.go", "upTo <= r.committed || r.quiet()", "upTo <= r.committed || r.unrecorded != 0"}),
		story("a later owner answers no reads while its segment moves", "TestALaterOwnerLeavesAMovingSegmentToTheHead",
			edit{chain + "read.go", " && !g.Moving()", ""}),
		story("a later owner answers no reads that a store might take back", "TestALaterOwnerLeavesAStoredSegmentToTheHead",
			edit{chain + "read.go", "!r.stored && ", ""}),
		story("a head takes back the answers that it left to LAST_OWNER", "TestTheHeadAnswersAWriteThatAnEpochOvertakes",
			edit{chain + "replica.go", "r.answers[i].delegated = false", "_ = i"}),
		story("LAST_OWNER answers no write that a store might take back", "TestTheHeadAnswersAWriteToAStoredSegment",
			edit{chain + "answer.go", " && !r.stored", ""}),
		story("a new head sends no fence while a lease that it granted may run", "TestANewHeadSendsNoFenceWhileItsLeaseMayRun",
			edit{chain + "handover.go", "if r.quiet() {\n\t\treturn 0, false", "if false {\n\t\treturn 0, false"},
			edit{chain + "replica.go", "upTo <= r.committed || r.quiet()", "upTo <= r.committed || r.unrecorded != 0"}),
		story("the leases that a replaced incarnation granted are waited out", "TestARejoinedOwnerWaitsOutTheLeasesOfItsLastIncarnation",
			edit{liveness + "detector.go", "\td.Doubt()\n", ""}),
		story("a process waits a lease period before it resumes", "TestARestartedOwnerWaitsOutTheLeasesOfItsLastProcess",
			edit{core + "recovery.go", "m.now >= liveness.Grant", "m.now >= 0*liveness.Grant"}),
		story("a head waits a lease period after LOST", "TestAHeadWaitsOutALeaseAfterLost",
			edit{chain + "set.go", "s.host.Now() + liveness.Grant", "0 * liveness.Grant"}),
	}
}
