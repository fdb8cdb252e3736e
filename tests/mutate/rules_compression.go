package main

func compressionRules() []rule {
	return []rule{
		unit("a stated length is checked before anything is allocated for it", "bus/kv", "TestAStatedLengthIsCheckedBeforeAnythingIsAllocated",
			edit{"bus/kv/compress.go", "err != nil || size > MaxValueSize", "err != nil"}),
		story("nothing compressed is written in format 1", "TestNothingCompressedIsStoredUntilEveryMemberCanReadIt",
			edit{chain + "head.go", " || kv.Compressed(s.ops)", ""}),
		unit("a caller of format 1 gets plain bytes", "node/internal/command/resolve", "TestCompressionChangesNoResult",
			edit{"node/internal/command/resolve/format1.go", "!r.Expand(&e.arena)", "false"}),
	}
}
