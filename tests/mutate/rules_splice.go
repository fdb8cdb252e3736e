package main

func spliceRules() []rule {
	const push = "TestASpliceIsAppliedOnceOnEitherSideOfAPushsCursor"
	const ahead = "before == kv.End || r.Position(c.Space, c.Key) < before"
	return []rule{
		story("a splice ahead of a push's cursor is left to the page", push, edit{chain + "replica.go", ahead, "true"}),
		story("a splice behind a push's cursor is applied", push,
			edit{chain + "replica.go", ahead, "before == kv.End || !c.Spliced && r.Position(c.Space, c.Key) < before"}),
		story("a member stops at a splice that does not fit", "TestAMemberThatCannotReadARecordStopsAndItsChainGoesOn",
			edit{chain + "replica.go", "return errMisfit", "_ = errMisfit"}),
		story("so it does at one that has waited for its turn", "TestARecordThatHasWaitedAndDoesNotFitStopsItsMember",
			edit{chain + "early.go", "r.set.host.CannotRead(r.prev, err)", ""}),
		story("a head checks the splices of another's transaction", "TestAHeadRefusesATransactionsPartThatDoesNotFit",
			edit{chain + "transactions.go", "!r.fits(out.Changes)", "false"}),
		story("a transaction needs room for what its splices leave", "TestATransactionNeedsRoomForWhatASpliceLeaves",
			edit{"node/internal/protocol/txn/decide.go", "if c.Spliced {", "if false {"}),
		story("no splice is written in format 1", "TestNoSpliceIsWrittenInFormat1",
			edit{chain + "head.go", "Unspliced = r.set.host.State().Grid.Format < 2", "Unspliced = false"}),
		unit("a splice reaches the disk", paged, "TestASmallEditToALargeValueIsASmallPatch",
			edit{paged + "/journal.go", "s.AppendPatch(j.scratch[:0])", "nil"}),
	}
}

func freeingRules() []rule {
	const free, resolve = chain + "free.go", "node/internal/command/resolve/"
	const goes, seen = "TestHoweverARootGoesItsTreeIsFreed", "TestNoUserSeesATreesNodesOrItsNote"
	const evicts, exhausted = "TestEvictionWeighsARootByItsTreeAndWaitsForItsBytes", "TestATreeShrinksAndGoesOnAnExhaustedDisk"
	return []rule{
		story("a root that is swept or evicted leaves a note", goes, edit{free, " && collection.TreeSize(e) == 0", ""}),
		story("a root that a call finds expired or flushes leaves a note", goes,
			edit{resolve + "notes.go", "Removal(e.out.Changes, cause, *entry)", "append(e.out.Changes, kv.Removal(cause, entry.Space, entry.Key))"}),
		story("a root that a transaction removes leaves a note", "TestATreeThatGoesInATransactionIsFreedByItsOwnHead",
			edit{resolve + "notes.go", "e.create(note)", "_ = note"}),
		story("the page for a note is fetched first", goes, edit{free, "out.Changes[1].Key); cold {", "out.Changes[1].Key); cold && false {"}),
		story("a later head frees the tree of a note that it finds", "TestAnyLaterHeadFreesATree",
			edit{free, "e.Space != kv.NoteSpace && collection.TreeSize(e) == 0", "e.Space == kv.NoteSpace || collection.TreeSize(e) == 0"}),
		story("a batch of freeing waits for the one before", "TestFreeingGoesInBatchesBetweenCalls",
			edit{free, "return b.replica == r", "return false"}),
		story("freeing goes on at each commit", "TestFreeingGoesInBatchesBetweenCalls", edit{chain + "replica.go", "r.set.freeing.wake()", ""}),
		story("a note needs no room", exhausted, edit{resolve + "draft.go", "d.Space != kv.NoteSpace || d.stored > 0", "true"}),
		story("nor does it in a transaction", exhausted, edit{"node/internal/protocol/txn/decide.go", " && c.Space != kv.NoteSpace", ""}),
		story("a collection may shrink on an exhausted disk", exhausted, edit{chain + "room.go", "out.Grows < 0 &&", "false &&"}),
		story("a write waits for a tree that is being freed", "TestAWriteToAFullGridWaitsForATreeThatIsBeingFreed",
			edit{chain + "reclaim.go", "patient && s.roomToCome(owner) >= bytes, ", ""}),
		story("nothing is evicted for bytes that are about to be freed", evicts, edit{free, "bytes += r.doomed.bytes", ""}),
		story("eviction weighs a root by its tree", evicts, edit{chain + "reclaim.go", "return collection.TreeSize(root)", "return 0 * collection.TreeSize(root)"}),
		unit("the store weighs a root by its tree", paged, "TestARootIsNominatedForItsTreeHoweverManyNodesSurroundIt",
			edit{paged + "/evictor.go", " + sampler.TreeSize(r.Unpack())", ""}),
		story("a key that is written again is not removed for its old deadline", "TestAKeyIsSparedThatIsWrittenAgainWhileItsExpiryWaits",
			edit{free, " || d.cause == kv.Expired && !root.Expired(r.set.host.Wall())", ""}),
		story("a root that has been locked since it was chosen is not evicted", "TestARootIsSparedThatIsLockedWhileItsEvictionWaits",
			edit{free, " || r.table.Holder(d.Space, key) != nil", ""}),
		story("a hidden entry is in no key event", seen, edit{chain + "replica.go", "if !c.Space.Hidden() {", "if true {"}),
		story("the removal of a node fails no watch", seen, edit{chain + "replica.go", "case c.Space == kv.TreeSpace, c.Space == kv.NoteSpace:", "case false:"}),
		unit("a walk of keys visits no hidden entry", paged, "TestAWalkOfKeysPassesOverHiddenPages",
			edit{paged + "/copy.go", "(hidden || !e.Space.Hidden()) && ", ""}),
	}
}
