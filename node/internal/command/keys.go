package command

import (
	"bytes"

	"github.com/pushgrid/pushgrid/bus/kv"
)

const errSameObject = Refusal("ERR source and destination objects are the same")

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
	op, to := kv.Op{Kind: kv.Copy, If: kv.IfAbsent, Key: args[1], Value: args[2]}, p.Space
	for i := 3; i < len(args); i++ {
		switch {
		case IsWord(args[i], "replace"):
			op.If = 0
		case IsWord(args[i], "db") && i+1 < len(args):
			i++
			var err error
			if to, err = p.database(args[i]); err != nil {
				return nil, err
			}
		default:
			return nil, ErrSyntax
		}
	}
	if to == p.Space && bytes.Equal(op.Key, op.Value) {
		return nil, errSameObject
	}
	p.addTo(to, op)
	return replyApplied, nil
}
