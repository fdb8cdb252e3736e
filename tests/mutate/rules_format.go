package main

func formatRules() []rule {
	const format = "events/format.go"
	return []rule{
		unit("the format waits for a member that is down", "events", "TestTheFormatRisesOnlyWhenEveryMemberCanReadIt",
			edit{format, "return !m.Reads(Format)", "return !m.Down && !m.Reads(Format)"}),
		unit("a node that cannot read the format cannot join", "events", "TestAnOldNodeAndTheRiseExcludeEachOther",
			edit{"events/membership.go", "!e.Reads(s.Grid.Format) || ", ""}),
		unit("an event that cannot be read is not passed over", "events", "TestAnEventThatCannotBeReadIsNotPassedOver",
			edit{format, `entry.claims != ""`, "false"}),
		story("a member that cannot read a record stops", "TestAMemberThatCannotReadARecordStopsAndItsChainGoesOn",
			edit{core + "receive.go", "m.stopIfUnread(from, m.chains.Receive(from, msg))", "m.count(m.chains.Receive(from, msg))"}),
	}
}
