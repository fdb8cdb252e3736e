package redis

import (
	"bytes"
	"math"

	"github.com/pushgrid/pushgrid/bus/kv"
)

var (
	replyRenamed   = ifFound(replyOK)
	replyRenamedNX = ifFound(replyApplied)
)

func planDelIfEq(ops *opList, args [][]byte) (replier, error) {
	ops.add(kv.Op{Kind: kv.Delete, If: kv.IfValue, Key: args[1], Expect: args[2]})
	return replyApplied, nil
}

func planRename(ops *opList, args [][]byte) (replier, error) {
	ops.add(kv.Op{Kind: kv.Rename, Key: args[1], Value: args[2]})
	return replyRenamed, nil
}

func planRenameNX(ops *opList, args [][]byte) (replier, error) {
	ops.add(kv.Op{Kind: kv.Rename, If: kv.IfAbsent, Key: args[1], Value: args[2]})
	return replyRenamedNX, nil
}

func planCopy(ops *opList, args [][]byte) (replier, error) {
	op := kv.Op{Kind: kv.Copy, If: kv.IfAbsent, Key: args[1], Value: args[2]}
	for i := 3; i < len(args); i++ {
		switch {
		case isWord(args[i], "replace"):
			op.If = 0
		case isWord(args[i], "db") && i+1 < len(args):
			i++
			if err := checkDB(args[i]); err != nil {
				return nil, err
			}
		default:
			return nil, errSyntax
		}
	}
	if bytes.Equal(op.Key, op.Value) {
		return nil, refusal("ERR source and destination objects are the same")
	}
	ops.add(op)
	return replyApplied, nil
}

// checkDB accepts the number of the only database, 0.
func checkDB(arg []byte) error {
	switch db, err := intArg(arg); {
	case err != nil:
		return err
	case db < math.MinInt32 || db > math.MaxInt32:
		return refusef("ERR value is out of range, value must between %d and %d", math.MinInt32, math.MaxInt32)
	case db != 0:
		return errNoSuchDB
	}
	return nil
}
