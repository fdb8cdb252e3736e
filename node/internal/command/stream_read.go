package command

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// messages returns those in at, beginning at one of its ends.
func messages(s *collection.Stream, at span, from end) []reply.Value {
	all := s.Range(at.from, at.to)
	if from == back {
		all = s.Backward(at.from, at.to)
	}
	items := roomFor(at.len())
	for id, fields := range all {
		items = append(items, reply.Array(idReply(id), reply.Array(reply.Each(fields, reply.Bulk)...)))
	}
	return items
}

// xrange is XRANGE or XREVRANGE.
func (e end) xrange(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	lowText, highText := args[2], args[3]
	if e == back {
		lowText, highText = highText, lowText
	}
	low, err := parseIDLimit(lowText, front)
	if err != nil {
		return reply.Null, err
	}
	high, err := parseIDLimit(highText, back)
	if err != nil {
		return reply.Null, err
	}
	count := int64(-1)
	for option := range slices.Chunk(args[4:], 2) {
		if len(option) < 2 || !IsWord(option[0], "count") {
			return reply.Null, ErrSyntax
		}
		if count, err = intArg(option[1]); err != nil {
			return reply.Null, err
		}
		count = max(count, 0)
	}
	s, exists, err := openStream(k, args[1])
	if err != nil || exists && count == 0 {
		return reply.NullArray, err
	}
	at := spanOf(s.CountBelow(low.id, low.excluded), s.CountBelow(high.id, !high.excluded))
	return reply.Array(messages(s, at.take(count, e == back), e)...), nil
}

// streamRead is the arguments of XREAD.
type streamRead struct {
	// count is the most messages to return of each stream, or -1 for all.
	count int64
	// timeout is that of BLOCK, in milliseconds, or -1 without one.
	timeout int64
	// ids has an argument for each of keys.
	keys, ids [][]byte
}

func parseXRead(args [][]byte, now int64) (r streamRead, err error) {
	r.count, r.timeout = -1, -1
	for args = args[1:]; len(args) > 0; args = args[2:] {
		switch word, rest := args[0], args[1:]; {
		case IsWord(word, "noack"):
			err = Refusal("ERR The NOACK option is only supported by XREADGROUP. You called XREAD instead.")
		case IsWord(word, "group") && len(rest) > 1:
			err = Refusal("ERR The GROUP option is only supported by XREADGROUP. You called XREAD instead.")
		case len(rest) == 0:
			err = ErrSyntax
		case IsWord(word, "block"):
			r.timeout, err = millisTimeout(rest[0], now)
		case IsWord(word, "count"):
			if r.count, err = intArg(rest[0]); r.count <= 0 {
				r.count = -1
			}
		case !IsWord(word, "streams"):
			err = ErrSyntax
		case len(rest)%2 != 0:
			err = Refusal("ERR Unbalanced 'xread' list of streams: for each stream key an ID or '$' must be specified.")
		default:
			r.keys, r.ids = rest[:len(rest)/2], rest[len(rest)/2:]
			return r, nil
		}
		if err != nil {
			return r, err
		}
	}
	return r, ErrSyntax
}

// unread returns the messages that XREAD finds in s for an id.
func unread(s *collection.Stream, id []byte) (span, error) {
	switch string(id) {
	case "$":
		return span{}, nil
	case "+": // As in Valkey, that is nothing once the newest message has been deleted.
		return spanOf(s.CountBelow(s.Marks().Last, false), s.Len()), nil
	case ">":
		return span{}, Refusal("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	}
	seen, err := parseID(id, 0)
	if err != nil {
		return span{}, err
	}
	return spanOf(s.CountBelow(seen, true), s.Len()), nil
}

// xread is XREAD, or with BLOCK, one try of it.
func xread(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	r, err := parseXRead(args, k.Now())
	if err != nil {
		return reply.Null, err
	}
	var found []reply.Value
	for i, key := range r.keys {
		s, err := k.Stream(key)
		if err != nil {
			return reply.Null, err
		}
		at, err := unread(s, r.ids[i])
		if err != nil {
			return reply.Null, err
		}
		if at.len() > 0 {
			found = append(found, reply.Bulk(key), reply.Array(messages(s, at.take(r.count, false), front)...))
		}
	}
	if found == nil {
		return reply.NullArray, nil
	}
	return reply.Named(found...), nil
}

// xinfoStream is "XINFO STREAM key [FULL [COUNT count]]".
func xinfoStream(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	s, exists, err := openStream(k, args[2])
	switch {
	case err != nil:
		return reply.Null, err
	case !exists:
		return reply.Null, errNoSuchKey
	}
	firstID := zeroID
	for firstID = range s.Range(0, min(s.Len(), 1)) {
		break
	}
	marks := s.Marks()
	report := []reply.Value{
		reply.String("length"), reply.Int(s.Len()),
		reply.String("radix-tree-keys"), reply.Int(0), // There is no such tree, but clients count the fields.
		reply.String("radix-tree-nodes"), reply.Int(0),
		reply.String("last-generated-id"), idReply(marks.Last),
		reply.String("max-deleted-entry-id"), idReply(marks.MaxDeleted),
		reply.String("entries-added"), reply.Int(int64(marks.Added)),
		reply.String("recorded-first-entry-id"), idReply(firstID),
	}
	if len(args) == 3 {
		return reply.Map(append(report, reply.String("groups"), reply.Int(0),
			reply.String("first-entry"), firstOrNull(messages(s, front.of(s, 1), front)),
			reply.String("last-entry"), firstOrNull(messages(s, back.of(s, 1), back)))...), nil
	}
	count, err := parseFull(args)
	if err != nil {
		return reply.Null, err
	}
	return reply.Map(append(report, reply.String("entries"), reply.Array(messages(s, front.of(s, count), front)...),
		reply.String("groups"), reply.Array())...), nil
}

// parseFull returns how many messages XINFO STREAM FULL is to show, or -1 for all.
func parseFull(args [][]byte) (int64, error) {
	const usual = 10
	switch {
	case len(args) == 4 && IsWord(args[3], "full"):
		return usual, nil
	case len(args) != 6 || !IsWord(args[3], "full") || !IsWord(args[4], "count"):
		return 0, Refusef("ERR unknown subcommand or wrong number of arguments for '%s'. Try XINFO HELP.", args[1])
	}
	switch count, err := intArg(args[5]); {
	case count < 0:
		return usual, nil
	case count == 0:
		return -1, err
	default:
		return count, nil
	}
}
