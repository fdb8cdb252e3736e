package command

import (
	"bytes"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// A rangeKind says what the limits of a range of a sorted set are.
type rangeKind uint8

const (
	byRank rangeKind = iota
	byScore
	byMember
)

// A sortedRange finds its members in a sorted set.
type sortedRange func(z *collection.SortedSet) span

func (by rangeKind) parse(low, high []byte) (sortedRange, error) {
	switch by {
	case byScore:
		return parseScoreRange(low, high)
	case byMember:
		return parseMemberRange(low, high)
	}
	r, err := parseIndexRange(low, high)
	return func(z *collection.SortedSet) span { return r.of(z.Len()) }, err
}

func parseScoreRange(lowText, highText []byte) (sortedRange, error) {
	low, withoutLow, lowOK := parseScoreLimit(lowText)
	high, withoutHigh, highOK := parseScoreLimit(highText)
	if !lowOK || !highOK {
		return nil, Refusal("ERR min or max is not a float")
	}
	return func(z *collection.SortedSet) span {
		return spanOf(z.CountBelow(low, withoutLow), z.CountBelow(high, !withoutHigh))
	}, nil
}

func parseScoreLimit(text []byte) (score float64, excluded, ok bool) {
	text, excluded = bytes.CutPrefix(text, []byte("("))
	score, ok, _ = parseDouble(text)
	return score, excluded, ok || len(text) == 0
}

func parseMemberRange(low, high []byte) (sortedRange, error) {
	if !isMemberLimit(low) || !isMemberLimit(high) {
		return nil, Refusal("ERR min or max not valid string range item")
	}
	return func(z *collection.SortedSet) span {
		return spanOf(countBelowLimit(z, low, low[0] == '('), countBelowLimit(z, high, high[0] == '['))
	}, nil
}

func isMemberLimit(text []byte) bool {
	return string(text) == "-" || string(text) == "+" || len(text) > 0 && (text[0] == '(' || text[0] == '[')
}

func countBelowLimit(z *collection.SortedSet, limit []byte, orEqual bool) int {
	switch limit[0] {
	case '-':
		return 0
	case '+':
		return z.Len()
	}
	return z.CountBelowMember(limit[1:], orEqual)
}

// open reads "key low high".
func (by rangeKind) open(k *resolve.Keys, key, low, high []byte) (*collection.SortedSet, span, error) {
	find, err := by.parse(low, high)
	if err != nil {
		return nil, span{}, err
	}
	z, err := k.SortedSet(key)
	if err != nil {
		return nil, span{}, err
	}
	return z, find(z), nil
}

// count is ZCOUNT or ZLEXCOUNT.
func (by rangeKind) count(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	_, s, err := by.open(k, args[1], args[2], args[3])
	return reply.Int(s.len()), err
}

// remove is ZREMRANGEBYRANK, ZREMRANGEBYSCORE or ZREMRANGEBYLEX.
func (by rangeKind) remove(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	z, s, err := by.open(k, args[1], args[2], args[3])
	if err != nil {
		return reply.Null, err
	}
	z.DeleteRange(s.from, s.to)
	return reply.Int(s.len()), nil
}

// A rangeQuery is ZRANGE, ZRANGESTORE, or one of their older forms.
type rangeQuery struct {
	by   rangeKind
	from end
	// open says that options, not the command's name, set the two above.
	open bool
	// stores says that the result is stored, and so cannot be asked for with scores.
	stores, withScores bool
	// offset and count are those of LIMIT.
	offset, count int64
}

func (q *rangeQuery) parseOptions(args [][]byte) (err error) {
	q.count = -1
	for i := 0; i < len(args) && err == nil; i++ {
		switch word := args[i]; {
		case IsWord(word, "withscores") && !q.stores:
			q.withScores = true
		case IsWord(word, "limit") && i+2 < len(args):
			if q.offset, err = intArg(args[i+1]); err == nil {
				q.count, err = intArg(args[i+2])
			}
			i += 2
		case IsWord(word, "rev") && q.open && q.from == front:
			q.from = back
		case IsWord(word, "byscore") && q.open && q.by == byRank:
			q.by = byScore
		case IsWord(word, "bylex") && q.open && q.by == byRank:
			q.by = byMember
		default:
			err = ErrSyntax
		}
	}
	switch {
	case err != nil:
		return err
	case q.count != -1 && q.by == byRank:
		return Refusal("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	case q.withScores && q.by == byMember:
		return Refusal("ERR syntax error, WITHSCORES not supported in combination with BYLEX")
	}
	return nil
}

// find reads "key start stop option...", and returns the members that they ask for.
func (q *rangeQuery) find(k *resolve.Keys, args [][]byte) (*collection.SortedSet, span, error) {
	if err := q.parseOptions(args[3:]); err != nil {
		return nil, span{}, err
	}
	low, high := args[1], args[2]
	if q.from == back && q.by != byRank {
		low, high = high, low
	}
	z, s, err := q.by.open(k, args[0], low, high)
	switch {
	case err != nil:
		return nil, s, err
	case q.by != byRank:
		s = s.skip(q.offset, q.from == back).take(q.count, q.from == back)
	case q.from == back:
		s = span{z.Len() - s.to, z.Len() - s.from}
	}
	return z, s, nil
}

func (q rangeQuery) list(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	z, s, err := q.find(k, args[1:])
	if err != nil {
		return reply.Null, err
	}
	return arrayOrPairs(appendScored(roomFor(s.len()), z, s, q.from, q.withScores), q.withScores), nil
}

func zrangestore(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	q := rangeQuery{open: true, stores: true}
	z, s, err := q.find(k, args[2:])
	if err != nil {
		return reply.Null, err
	}
	return storeScored(k, args[1], collectScored(z.Range(s.from, s.to)))
}
