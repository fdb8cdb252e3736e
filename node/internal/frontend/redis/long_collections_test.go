package redis

import (
	"bytes"
	"context"
	"sync"
	"testing"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

const fillBoard = "for i = 1, 3000 do redis.call('zadd', 'board', i, 'player' .. i) end "

func TestALongScriptUsesCollections(t *testing.T) {
	c := connect(t, serve(t, newTestGrid(), Config{}))
	c.check(eval(dawdle+fillBoard+"return redis.call('pexpire', 'board', 1e7)", "0")+";ZRANK board player2000", ":1", ":1999")
	c.check(eval(dawdle+"redis.call('zremrangebyrank', 'board', 0, 999) return redis.call('rename', 'board', 'old')", "0"), "+OK")
	c.check("ZRANK old player2000;ZCARD old;PERSIST old;DBSIZE", ":999", ":2000", ":1", ":1")
}

func TestALongScriptRunsAgainIfATreeChangesWhileItIsRead(t *testing.T) {
	g := newTestGrid()
	connect(t, serve(t, g, Config{})).check(eval(dawdle+fillBoard+"return 1", "0"), ":1")
	var once sync.Once
	trim := wire.CommandOp(bytes.Fields([]byte("zremrangebyrank board 0 1999")), []byte("board"), true, false)
	trimming := g.failing(func(ops []kv.Op) error {
		if ops[0].Space == kv.TreeSpace {
			once.Do(func() { g.Executor.Do(context.Background(), []kv.Call{{Ops: []kv.Op{trim}}}) })
		}
		return nil
	})
	connect(t, serve(t, trimming, Config{})).check(eval(dawdle+"return #redis.call('zrange', 'board', 0, -1)", "0"), ":1000")
}
