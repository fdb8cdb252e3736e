package differential

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// CompareBitmaps is Compare for the commands that read and edit parts of strings, on short
// ones and on ones that are long enough to be stored compressed.
func CompareBitmaps(ctx context.Context, subject, reference string, opts Options) error {
	p := newPair(subject, reference)
	defer p.close()
	g := newGenerator(opts.Seed)
	err := p.begin(ctx, opts.Protocol)
	for sent := 0; sent < opts.Commands && err == nil; {
		pipeline := g.bitmapPipeline()
		err, sent = p.compare(ctx, g, pipeline), sent+len(pipeline)
	}
	if err != nil {
		return fmt.Errorf("seed %d, RESP%d: %w", opts.Seed, opts.Protocol, err)
	}
	return nil
}

var bitmapTemplates = []string{
	"SETBIT key bitoffset bit", "SETBIT key bitoffset bit", "GETBIT key anybitoffset",
	"BITCOUNT key", "BITCOUNT key place place? unit?", "BITCOUNT key place place unit",
	"BITPOS key bit", "BITPOS key bit place place? unit?", "BITPOS key bit place place unit",
	"BITOP operator key key key*", "BITOP NOT key key",
	"BITFIELD key fieldstep*", "BITFIELD key overflow fieldstep fieldstep fieldstep*", "BITFIELD_RO key fieldread* fieldstep?",
	"APPEND key value", "SETRANGE key offset value", "GETRANGE key place place", "GET key", "STRLEN key",
	"SET key bitmap", "SET key value", "DEL key", "COPY key key REPLACE", "RENAME key key", "EXPIRE key seconds", "PERSIST key",
}

func (g *generator) bitmapPipeline() (pipeline []command) {
	g.group = []string{"{a}0", "{a}1", "{b}0", "plain"}[:2+2*g.rng.IntN(2)]
	for range 1 + g.rng.IntN(12) {
		switch cmd := g.bitmapCommand(); {
		case g.oneIn(8): // A later command of a call sees the edits of earlier ones.
			if g.oneIn(3) {
				pipeline = append(pipeline, g.command("WATCH key"), g.command(g.pick(bitmapTemplates[:3]...)))
			}
			pipeline = append(pipeline, command{"MULTI"}, cmd)
			for range g.rng.IntN(8) {
				pipeline = append(pipeline, g.bitmapCommand())
			}
			pipeline = append(pipeline, command{"EXEC"})
		case g.oneIn(7):
			pipeline = append(pipeline, g.scripted(cmd))
		case g.oneIn(100):
			key := g.word("key")
			pipeline = append(pipeline, command{"DEL", key}, command{"RPUSH", key, "no string"})
		default:
			pipeline = append(pipeline, cmd)
		}
	}
	key := g.word("key")
	return append(pipeline, command{"GET", key}, command{"TTL", key})
}

func (g *generator) bitmapCommand() command { return g.command(g.pick(bitmapTemplates...)) }

// bitmapArgument returns nil for a kind that it does not know. No offset that is written to lies
// past Pushgrid's longest string, unless it lies past Valkey's.
func (g *generator) bitmapArgument(kind string) []string {
	number := func(below int) string { return strconv.Itoa(g.rng.IntN(below)) }
	orRarely := func(usual string, rare ...string) []string {
		if g.oneIn(25) {
			usual = g.pick(rare...)
		}
		return []string{usual}
	}
	switch kind {
	case "bit":
		return orRarely(number(2), "2", "-1", "x", "")
	case "bitoffset":
		return orRarely(number(1<<(3+g.rng.IntN(7))), "70000", "-1", "4294967296", "#1", "x", "1.0")
	case "anybitoffset":
		return g.fill(g.pick("bitoffset", "bitoffset", "bitoffset", "4294967295"))
	case "place":
		return orRarely(strconv.Itoa((g.rng.IntN(2*75)-75)>>g.rng.IntN(6)), integers...)
	case "unit":
		return orRarely(g.pick("BIT", "bit", "BYTE"), "WORD")
	case "operator":
		return orRarely(g.pick("AND", "or", "XOR"), "NOT", "NAND")
	case "bitmap":
		part := g.pick("\x00", "\xff", "\xff\xff\xff\xfe", "\x00\x00\x10", "bitmap")
		return []string{strings.Repeat(part, []int{1, 8, 17, 5000 / len(part)}[g.rng.IntN(4)])}
	case "bitfield":
		width := g.pick(strconv.Itoa(1+g.rng.IntN(63)), "1", "8", "63")
		return slices.Concat(
			orRarely(g.pick("i"+width, "u"+width, "u"+width, "i64"), "u64", "i65", "i0", "u", "", "x8", "I8", "U8", "i08"),
			orRarely(g.pick(number(80), "#"+number(4)), "#", "#-1", "-1", "4294967296", "#4294967296", "x"),
		)
	case "fieldvalue":
		return orRarely(strconv.FormatInt(int64(g.rng.Uint64())>>g.rng.IntN(64), 10), integers...)
	case "overflow":
		return append([]string{"OVERFLOW"}, orRarely(g.pick("WRAP", "SAT", "sat", "FAIL"), "BOGUS")...)
	case "fieldread":
		return g.fill("GET bitfield")
	case "fieldstep":
		return g.fill(g.pick("fieldread", "SET bitfield fieldvalue", "incrBY bitfield fieldvalue", "INCRBY bitfield fieldvalue", "overflow"))
	}
	return nil
}
