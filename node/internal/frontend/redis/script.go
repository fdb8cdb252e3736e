package redis

import (
	"context"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/script/service"
)

// scriptedGrid is a Grid whose calls may have scripts.
type scriptedGrid struct {
	Grid
	scripts *service.Service
}

func (g scriptedGrid) Do(ctx context.Context, calls []kv.Call) { g.scripts.Do(ctx, calls) }

// serveScripts sets the listener's grid and its commands, which both include scripts.
func (l *Listener) serveScripts(grid Grid) {
	scripts := service.New(l.ctx, grid, service.Config{Cluster: l.cfg.Cluster, TimeLimit: l.patience.script, Publisher: grid.Hub()}, l.log)
	l.grid = scriptedGrid{grid, scripts}
	l.commands = command.NewTable(slices.Concat(connectionCommands(), subscriberCommands(), grid.Hub().Commands(l.ctx), scripts.Commands())...)
}
