package command

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

func streamCommands() []Command {
	return []Command{
		{Name: "xadd", Arity: -5, Flags: Writes, Keys: OneKey, Eval: xadd},
		{Name: "xtrim", Arity: -4, Flags: Writes, Keys: OneKey, Eval: xtrim},
		{Name: "xdel", Arity: -3, Flags: Writes, Keys: OneKey, Eval: xdel},
		{Name: "xsetid", Arity: -3, Flags: Writes, Keys: OneKey, Eval: xsetid},

		{Name: "xlen", Arity: 2, Flags: Reads, Keys: OneKey, Eval: with((*resolve.Keys).Stream, replyLen)},
		{Name: "xrange", Arity: -4, Flags: Reads, Keys: OneKey, Eval: front.xrange},
		{Name: "xrevrange", Arity: -4, Flags: Reads, Keys: OneKey, Eval: back.xrange},
		{Name: "xread", Arity: -4, Flags: Reads | Blocks, Keys: streamKeys, Eval: xread},
		Group("xinfo", []Command{{Name: "stream", Arity: -3, Flags: Reads, Keys: subcommandKey, Eval: xinfoStream}}),
	}
}

// openStream also reports whether the stream exists, which an empty one may.
func openStream(k *resolve.Keys, key []byte) (s *collection.Stream, exists bool, err error) {
	_, exists = k.Type(key)
	s, err = k.Stream(key)
	return s, exists, err
}

const (
	// trimStep is how many messages go at once when trimming is approximate, as in Valkey.
	trimStep = 100
	// trimLimit is the most that such trimming removes, unless LIMIT says otherwise.
	trimLimit = 100 * trimStep
)

// trimming is the options of XADD and XTRIM that say which messages to remove.
type trimming struct {
	byLength, byID, approximate, limited bool
	maxLen, limit                        int64
	minID                                streamID
}

// parse reads the option at the start of args, and returns how many arguments it has: 0 if it is none.
func (t *trimming) parse(args [][]byte) (taken int, err error) {
	switch {
	case len(args) < 2:
		return 0, nil
	case IsWord(args[0], "limit"):
		t.limited = true
		t.limit, err = countArg(args[1], "ERR The LIMIT argument must be >= 0.")
		return 2, err
	case !IsWord(args[0], "maxlen") && !IsWord(args[0], "minid"):
		return 0, nil
	case t.byLength || t.byID:
		return 0, Refusal("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	}
	taken = 2
	if sign := string(args[1]); len(args) > 2 && (sign == "~" || sign == "=") {
		taken, t.approximate = 3, sign == "~"
	}
	if t.byID = IsWord(args[0], "minid"); t.byID {
		t.minID, err = parseID(args[taken-1], 0)
	} else {
		t.byLength = true
		t.maxLen, err = countArg(args[taken-1], "ERR The MAXLEN argument must be >= 0.")
	}
	return taken, err
}

func (t *trimming) check(required bool) error {
	switch trims := t.byLength || t.byID; {
	case !trims && t.limit > 0:
		return Refusal("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case !trims && required:
		return Refusal("ERR syntax error, XTRIM must be called with a trimming strategy")
	case t.limited && !t.approximate:
		return Refusal("ERR syntax error, LIMIT cannot be used without the special ~ option")
	}
	return nil
}

// apply trims s, and returns how many messages it has removed.
func (t *trimming) apply(s *collection.Stream) int {
	var excess span
	switch {
	case t.byLength:
		excess = span{0, s.Len()}.skip(t.maxLen, true)
	case t.byID:
		excess.to = s.CountBelow(t.minID, false)
	}
	switch {
	case t.approximate && !t.limited:
		excess = excess.take(trimLimit, false)
	case t.limit > 0:
		excess = excess.take(t.limit, false)
	}
	if t.approximate && excess.to < s.Len() {
		excess.to -= excess.to % trimStep
	}
	s.Delete(0, excess.to)
	return excess.to
}

// addition is the arguments of XADD.
type addition struct {
	trimming
	onlyIfExists bool
	id           newID
	fields       [][]byte
}

func parseAddition(args [][]byte) (a addition, err error) {
	for len(args) > 0 && a.fields == nil {
		taken, err := a.parse(args)
		switch {
		case taken > 0 || err != nil:
		case IsWord(args[0], "nomkstream"):
			a.onlyIfExists = true
		default:
			a.id, err = parseNewID(args[0])
			a.fields = args[1:]
		}
		if err != nil {
			return a, err
		}
		args = args[max(taken, 1):]
	}
	switch err := a.check(false); {
	case err != nil:
		return a, err
	case len(a.fields) == 0 || len(a.fields)%2 != 0:
		return a, errArity("xadd")
	case a.id.hasSeq && a.id.streamID == zeroID:
		return a, Refusal("ERR The ID specified in XADD must be greater than 0-0")
	}
	return a, nil
}

func xadd(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	a, err := parseAddition(args[2:])
	if err != nil {
		return reply.Null, err
	}
	s, exists, err := openStream(k, args[1])
	if err != nil || a.onlyIfExists && !exists {
		return reply.Null, err
	}
	id, err := a.id.after(s.Marks().Last, k.Now())
	if err != nil {
		return reply.Null, err
	}
	s.Append(id, a.fields)
	if a.apply(s) > 0 {
		k.AddEvent("xtrim")
	}
	return idReply(id), nil
}

func xtrim(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	var t trimming
	for options := args[2:]; len(options) > 0; {
		taken, err := t.parse(options)
		if err != nil {
			return reply.Null, err
		}
		if options = options[taken:]; taken == 0 {
			return reply.Null, ErrSyntax
		}
	}
	if err := t.check(true); err != nil {
		return reply.Null, err
	}
	s, err := k.Stream(args[1])
	if err != nil {
		return reply.Null, err
	}
	return reply.Int(t.apply(s)), nil
}

func xdel(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	s, exists, err := openStream(k, args[1])
	if err != nil || !exists {
		return reply.Int(0), err
	}
	ids := make([]streamID, len(args[2:]))
	for i, text := range args[2:] {
		if ids[i], err = parseID(text, 0); err != nil {
			return reply.Null, err
		}
	}
	deleted := 0
	for _, id := range ids {
		at := spanOf(s.CountBelow(id, false), s.CountBelow(id, true))
		if at.len() == 0 {
			continue
		}
		s.Delete(at.from, at.to)
		deleted++
		if marks := s.Marks(); isBefore(marks.MaxDeleted, id) {
			marks.MaxDeleted = id
			s.SetMarks(marks)
		}
	}
	return reply.Int(deleted), nil
}

// parseMarks reads "last-id [ENTRIESADDED count] [MAXDELETEDID id]".
func parseMarks(args [][]byte) (m collection.StreamMarks, hasAdded bool, err error) {
	m.Last, err = parseID(args[0], 0)
	for option := range slices.Chunk(args[1:], 2) {
		switch {
		case err != nil:
		case len(option) == 2 && IsWord(option[0], "entriesadded"):
			var added int64
			added, err = countArg(option[1], "ERR entries_added must be positive")
			m.Added, hasAdded = uint64(added), true
		case len(option) == 2 && IsWord(option[0], "maxdeletedid"):
			if m.MaxDeleted, err = parseID(option[1], 0); isBefore(m.Last, m.MaxDeleted) {
				err = Refusal("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
			}
		default:
			err = ErrSyntax
		}
	}
	return m, hasAdded, err
}

func xsetid(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	marks, hasAdded, err := parseMarks(args[2:])
	if err != nil {
		return reply.Null, err
	}
	s, exists, err := openStream(k, args[1])
	switch {
	case err != nil:
		return reply.Null, err
	case !exists:
		return reply.Null, errNoSuchKey
	case isBefore(marks.Last, s.Marks().MaxDeleted):
		return reply.Null, Refusal("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	case s.CountBelow(marks.Last, true) < s.Len():
		return reply.Null, Refusal("ERR The ID specified in XSETID is smaller than the target stream top item")
	case hasAdded && marks.Added < uint64(s.Len()):
		return reply.Null, Refusal("ERR The entries_added specified in XSETID is smaller than the target stream length")
	}
	if !hasAdded {
		marks.Added = s.Marks().Added
	}
	if marks.MaxDeleted == zeroID {
		marks.MaxDeleted = s.Marks().MaxDeleted
	}
	s.SetMarks(marks)
	return reply.OK, nil
}
