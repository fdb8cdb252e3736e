package command

import (
	"bytes"
	"math"

	"github.com/pushgrid/pushgrid/bus/kv"
)

var (
	replyDeleted   = ifAccepted(replyApplied)
	replyRenamed   = ifFound(replyOK)
	replyRenamedNX = ifFound(replyApplied)
)

func planDelIfEq(p *Plan, args [][]byte) (Replier, error) {
	p.Add(kv.Op{Kind: kv.Delete, If: kv.IfValue, Key: args[1], Expect: args[2]})
	return replyDeleted, nil
}

func planRename(p *Plan, args [][]byte) (Replier, error) {
	p.Add(kv.Op{Kind: kv.Rename, Key: args[1], Value: args[2]})
	return replyRenamed, nil
}

func planRenameNX(p *Plan, args [][]byte) (Replier, error) {
	p.Add(kv.Op{Kind: kv.Rename, If: kv.IfAbsent, Key: args[1], Value: args[2]})
	return replyRenamedNX, nil
}

func planCopy(p *Plan, args [][]byte) (Replier, error) {
	op := kv.Op{Kind: kv.Copy, If: kv.IfAbsent, Key: args[1], Value: args[2]}
	for i := 3; i < len(args); i++ {
		switch {
		case IsWord(args[i], "replace"):
			op.If = 0
		case IsWord(args[i], "db") && i+1 < len(args):
			i++
			if err := checkDB(args[i]); err != nil {
				return nil, err
			}
		default:
			return nil, ErrSyntax
		}
	}
	if bytes.Equal(op.Key, op.Value) {
		return nil, Refusal("ERR source and destination objects are the same")
	}
	p.Add(op)
	return replyApplied, nil
}

// checkDB accepts the number of the only database, 0.
func checkDB(arg []byte) error {
	switch db, err := intArg(arg); {
	case err != nil:
		return err
	case db < math.MinInt32 || db > math.MaxInt32:
		return Refusef("ERR value is out of range, value must between %d and %d", math.MinInt32, math.MaxInt32)
	case db != 0:
		return errNoSuchDB
	}
	return nil
}
