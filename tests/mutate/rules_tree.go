package main

func treeRules() []rule {
	const (
		collection = "node/internal/command/collection"
		resolve    = "node/internal/command/resolve/"
	)
	return []rule{
		unit("a command of a reading kind cannot write", collection, "TestACommandKeepsToItsOperation",
			edit{resolve + "keys.go", "if !k.op.Kind.Writes() {", "if false {"}),
		unit("a command on one key names no other", collection, "TestACommandKeepsToItsOperation",
			edit{resolve + "keys.go", "k.op.OnOneKey() && ", "false && "}),
		unit("two roots never share the id of a tree", collection, "TestACopyOfAFormerTreeGrowsItsOwn",
			edit{collection + "/whole.go", "h.id = 0", "_ = h"}),
		unit("a call that runs twice takes no tree id of the next", collection, "TestACallThatRunsTwiceSharesNoTreeWithTheNext",
			edit{resolve + "resolve.go", "e.Seed = Seed{e.random.Uint64(), e.random.Uint64()}", "e.Seed[1]++"}),
		unit("a tree is copied when its root goes to another slot", collection, "TestCopiesAndRenamesKeepTheMembers",
			edit{resolve + "key.go", "ring.Slot(from.Key) == ring.Slot(to.Key)", "ring.Slot(from.Key) >= 0"}),
		story("a read in the node's own process gives its caller the bytes of entries", "TestEntriesThatANodeReadsFromItsOwnCopyOutlastItsNextRead",
			edit{"node/internal/protocol/chain/read.go", "clone(entries[i].Value)", "entries[i].Value[:]"}),
		unit("a long script that finds a tree torn runs again", "node/internal/frontend/redis", "TestALongScriptRunsAgainIfATreeChangesWhileItIsRead",
			edit{"node/internal/command/script/service/long.go", "return nil, read.appendChecks(commit),", "return nil, nil,"}),
	}
}
