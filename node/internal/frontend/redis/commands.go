package redis

import (
	"context"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
)

// connectionCommands returns the commands that are about a connection or the
// listener. All others are package command's.
func connectionCommands() []command.Command {
	return []command.Command{
		{Name: "multi", Arity: 1, Flags: command.NoMulti, Plan: planned((*conn).multi)},
		{Name: "exec", Arity: 1, Flags: command.Immediate | command.Indivisible, Plan: planned((*conn).exec)},
		{Name: "discard", Arity: 1, Flags: command.Immediate, Plan: planned((*conn).discard)},
		{Name: "watch", Arity: -2, Flags: command.NoMulti, Keys: command.AllKeys, Run: run((*conn).watch)},
		{Name: "unwatch", Arity: 1, Run: run((*conn).unwatch)},

		{Name: "hello", Arity: -1, Flags: command.NoAuth, Run: run((*conn).hello)},
		{Name: "auth", Arity: -2, Flags: command.NoAuth, Run: run((*conn).auth)},
		{Name: "quit", Arity: -1, Flags: command.NoAuth | command.Immediate, Run: run((*conn).quit)},
		{Name: "reset", Arity: 1, Flags: command.NoAuth | command.Immediate, Run: run((*conn).reset)},
		{Name: "readonly", Arity: 1, Run: run((*conn).agree)},
		{Name: "readwrite", Arity: 1, Run: run((*conn).agree)},
		{Name: "asking", Arity: 1, Run: clustered((*conn).agree)},
		command.Group("client", []command.Command{
			{Name: "id", Arity: 2, Run: run((*conn).clientID)},
			{Name: "getname", Arity: 2, Run: run((*conn).clientGetName)},
			{Name: "setname", Arity: 3, Run: run((*conn).clientSetName)},
			{Name: "setinfo", Arity: 4, Run: run((*conn).clientSetInfo)},
			{Name: "info", Arity: 2, Run: run((*conn).clientInfo)},
			{Name: "list", Arity: -2, Run: run((*conn).clientList)},
			{Name: "kill", Arity: -3, Flags: command.Affects, Run: run((*conn).clientKill)},
			{Name: "tracking", Arity: -3, Run: run((*conn).clientTracking)},
			{Name: "caching", Arity: 3, Plan: planned((*conn).clientCaching)},
			{Name: "getredir", Arity: 2, Run: run((*conn).clientGetRedir)},
			{Name: "trackinginfo", Arity: 2, Run: run((*conn).clientTrackingInfo)},
			{Name: "capa", Arity: -3, Run: run((*conn).agree)},
			{Name: "no-evict", Arity: 3, Run: run((*conn).clientNoEvict)},
		}),
		command.Group("config", []command.Command{
			command.ConfigGet,
			{Name: "set", Arity: -4, Flags: command.Affects | command.AllDatabases, Run: run((*conn).configSet)},
		}),
		command.Group("acl", []command.Command{{Name: "whoami", Arity: 2, Run: run((*conn).whoAmI)}}),
		command.Group("slowlog", []command.Command{
			{Name: "get", Arity: -2, Run: run((*conn).slowLogGet)},
			{Name: "len", Arity: 2, Run: run((*conn).slowLogLen)},
			{Name: "reset", Arity: 2, Flags: command.Affects | command.AllDatabases, Run: run((*conn).slowLogReset)},
		}),
		command.Group("cluster", []command.Command{
			{Name: "slots", Arity: 2, Run: clustered((*conn).clusterSlots)},
			{Name: "shards", Arity: 2, Run: clustered((*conn).clusterShards)},
			{Name: "nodes", Arity: 2, Run: clustered((*conn).clusterNodes)},
			{Name: "info", Arity: 2, Run: clustered((*conn).clusterInfo)},
			{Name: "myid", Arity: 2, Run: clustered((*conn).clusterMyID)},
			{Name: "keyslot", Arity: 3, Run: clustered((*conn).clusterKeySlot)},
		}),
	}
}

// method is a command.Runner that needs its connection. Only the listener's table
// has such commands, so their caller is always one.
type method func(c *conn, args [][]byte) (reply.Value, error)

func run(m method) command.Runner {
	return func(_ context.Context, c command.Caller, args [][]byte) (reply.Value, error) {
		return m(c.(*conn), args)
	}
}

// clustered is run for a command that needs cluster mode.
func clustered(m method) command.Runner {
	return run(func(c *conn, args [][]byte) (reply.Value, error) {
		if c.routes == nil {
			return reply.Null, errNoCluster
		}
		return m(c, args)
	})
}

// planned is like run, for a command that joins the batch.
func planned(m func(*conn, *command.Plan, [][]byte) (command.Replier, error)) command.Planner {
	return func(p *command.Plan, args [][]byte) (command.Replier, error) { return m(p.Caller.(*conn), p, args) }
}
