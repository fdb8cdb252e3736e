package main

func logRules() []rule {
	return []rule{
		story("a node serves nothing until it has folded its JOIN", "TestANodeServesNothingUntilItHasJoined",
			edit{core + "join.go", "m.reconcile(true)", ""}),
		story("a node deletes nothing until it has folded its JOIN", "TestANodeDeletesNothingUntilItHasJoined",
			edit{core + "reconcile.go", "case self != nil || skipped:", "case self == nil && !skipped:\nm.reconcile(true)\ndefault:"},
			edit{core + "reconcile.go", "if !m.joined {\n\t\t\tcontinue", "if self == nil {\nself = &events.Member{Node: m.node}"},
			edit{core + "reconcile.go", "import (", "import (\n\"github.com/pushgrid/pushgrid/events\""}),
		unit("no copy is deleted on the evidence of an older epoch", "rehash", "TestACopyIsNotDeletedOnTheEvidenceOfAnOlderEpoch",
			edit{"rehash/sets.go", "case g.Epoch < epoch:", "case false:"}),
		story("a broken log changes and deletes nothing", "TestADamagedLogFreezesTheGridUntilItIsReseeded",
			edit{core + "log.go", "m.log.fault != nil && !e.Reseeds(&m.state)", "false"}),
	}
}
