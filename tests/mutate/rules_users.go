package main

func userRules() []rule {
	const (
		commands = "node/internal/command/"
		listener = "node/internal/frontend/redis"
	)
	return []rule{
		unit("a script keeps to its user's databases", listener, "TestAUserKeepsToItsDatabases",
			edit{commands + "script/request.go", "uint64(q.Rights.Barred)", "0"}),
		unit("a transaction keeps to its user's databases", listener, "TestAUserKeepsToItsDatabases",
			edit{listener + "/transaction.go", "Rights: p.Rights,", ""}),
		unit("SLOWLOG shows no command of a database that its reader cannot reach", listener, "TestAUserKeepsToItsDatabases",
			edit{listener + "/slowlog.go", "c.rights().Barred&^e.barred != 0", "false"}),
		unit("a read-only user's script is a reading one", listener, "TestAReadOnlyUserChangesNothing",
			edit{commands + "script/request.go", "s.NoWrites || q.Rights.ReadOnly", "s.NoWrites"}),
		unit("a user that loses a right is cut off", listener, "TestAReloadCutsOffOnlyThoseWhoLoseSomething",
			edit{listener + "/login.go", " && all[was.Name].Covers(was.Rights)", ""}),
		unit("no word of a client's is a name in the counts", listener, "TestNothingThatAClientSendsGetsIntoTheCounts",
			edit{commands + "names.go", "return UnknownName", "return whole"}),
	}
}
