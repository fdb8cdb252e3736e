package main

func scriptRules() []rule {
	const (
		script   = "node/internal/command/script"
		service  = script + "/service/"
		listener = "node/internal/frontend/redis"
	)
	return []rule{
		unit("a long script commits only if what it read is unchanged", listener, "TestALongScriptRunsAgainIfWhatItReadHasChanged",
			edit{service + "long.go", "appendChanges(read.appendChecks(commit),", "appendChanges(commit,"}),
		unit("a long script respects its transaction's watched keys", listener, "TestALongScriptKeepsToItsTransaction",
			edit{service + "long.go", "checks = append(checks, op)", "_ = op"}),
		unit("SCRIPT FLUSH waits until every node has forgotten", listener, "TestAScriptIsKnownThroughEveryNodeUntilItIsFlushed",
			edit{service + "known.go", "time.After(trustedFor + trustedFor/20)", "time.After(0)"}),
		unit("long scripts get a bounded share of a head", script, "TestAFloodOfLongScriptsGetsABoundedShareOfAHead",
			edit{script + "/interpreter.go", "min(max(in.reserve, 0), drawnSteps)", "drawnSteps"}),
		unit("a head runs only the body that a script's name stands for", script, "TestAHeadAsksForABodyOnceAndChecksIt",
			edit{script + "/interpreter.go", " || Sum(body) != sha", ""}),
		unit("a script of a reading kind cannot write", script, "TestAReadingKindCannotWrite",
			edit{script + "/commands.go", "cmd.Is(command.Writes) && r.readOnly", "false"}),
	}
}
