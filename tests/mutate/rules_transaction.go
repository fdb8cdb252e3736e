package main

func transactionRules() []rule {
	const (
		guard, past = chain + "guard.go", chain + "past.go"
		txn, split  = "node/internal/protocol/txn/", "client/route/split.go"
	)
	return []rule{
		story("a head holds reads of a locked key", "TestNoOwnerShowsAKeyThatATransactionIsChanging",
			edit{guard, "case l != nil && l.Writes:", "case l != nil && false:"}),
		story("a later owner holds reads of a locked key", "TestNoOwnerShowsAKeyThatATransactionIsChanging",
			edit{chain + "read.go", "if r.locksAny(c.Ops) {", "if false {"}),
		story("a scan or a flush waits for locks", "TestScansAndFlushesWaitForATransaction",
			edit{guard, "kind.OnSegment() && !r.clearOfLocks(c)", "false"}),
		story("so does a scan of a node's own copy", "TestScansAndFlushesWaitForATransaction",
			edit{chain + "read.go", "len(r.table.Locks()) == 0", "true"}),
		story("a write waits for a reader's lock", "TestALockedKeyIsNotChangedByAWriteOrAnExpiry",
			edit{guard, "g.meet(r.table.Holder(change.Space, change.Key))", "_ = change"}),
		story("a locked key is neither expired nor evicted", "TestALockedKeyIsNotChangedByAWriteOrAnExpiry",
			edit{guard, "return r.table.Holder(c.Space, c.Key) != nil", "return false"}),
		story("a decision is sent on only once it is committed", "TestATransactionWhoseCoordinatorDiesUndecidedChangesNothing",
			edit{txn + "coordinator.go", " && d.seq <= committed", ""}),
		story("a large call that waits for a lock leaves its chain's load", "TestLargeCallsThatWaitForALockLetItsChangesIn",
			edit{chain + "large.go", "wait && t.dependsOnOthers()", "false"}),
		story("a large call that waits for a lock takes no other's turn", "TestLargeCallsThatWaitForALockLetItsChangesIn",
			edit{chain + "large.go", "case t.awaitsLocks() &&", "case false &&"}),
		story("a home owns to its decisions", "TestATransactionWhoseCoordinatorDiesDecidedIsFinished",
			edit{chain + "transactions.go", " || r.table.Decided(id)", ""}),
		story("a home owns to its running transactions", "TestASlowTransactionKeepsItsLocks",
			edit{chain + "transactions.go", "r.set.coordinator.Running(id) || ", ""}),
		story("a transaction ends with its coordinator's role", "TestATransactionEndsWithItsCoordinatorsRole",
			edit{txn + "coordinator.go", "if t.home == home {", "if false {"},
			edit{chain + "head.go", "c.transaction.End()", ""},
			edit{txn + "coordinator.go", "abandonAfter = 500 * time.Millisecond", "abandonAfter = time.Minute"}),
		story("locks and decisions travel with a pushed segment", "TestLocksAndDecisionsMoveWithTheirSegments",
			edit{chain + "replica.go", "(dst); r.Transacting() ||", "(dst);"}),
		story("locks and decisions are durable", "TestLocksAndDecisionsOutliveARestart",
			edit{chain + "durable.go", "r.saveTable()", ""}),
		story("a transaction's changes are applied once", "TestARepeatedUnlockChangesNothing",
			edit{chain + "transactions.go", "if l == nil || len(op.Value) == 0 {", "if l == nil {\nl = &txn.Lock{}\n}\nif len(op.Value) == 0 {"}),
		story("an absent key has a version", "TestAWatchSeesAKeyComeAndGo",
			edit{guard, "entry.Version = g.replica.past.removed(space, key)", ""}),
		story("the parts of a read count at once only if they are steady", "TestAKeyThatATransactionHasJustChangedIsNotSteady",
			edit{split, " || s.atomic && !p.Results[len(p.Ops)-1].Applied", ""}),
		story("the parts of a read count at once only if they were quick", "TestAReadOfSeveralSegmentsIsOfOneInstant",
			edit{split, "s.router.now-s.began <= steadyWithin", "true"}),
		story("a key that a transaction has just changed is not steady", "TestAKeyThatATransactionHasJustChangedIsNotSteady",
			edit{past, "max(newest, r.past.unlocked)", "newest"}),
		story("a transaction that holds locks waits only for younger ones", "TestTransactionsOnTheSameKeysAllGetTheirTurn",
			edit{txn + "steps.go", "c.Alone || c.Age < l.Age", "true"}),
	}
}
