package node

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/alecthomas/kong"
	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/frontend/redis"
	"github.com/pushgrid/pushgrid/node/internal/frontend/web"
	"github.com/pushgrid/pushgrid/ring"
)

// RESPConfig holds the settings of the Redis listener.
type RESPConfig = redis.Config

// WebConfig holds the settings of the HTTP listener.
type WebConfig = web.Config

// Config holds a node's settings, and is also the flags of pushgrid-node. A field
// that is left zero gets the default of its flag.
type Config struct {
	Name    string   `group:"Node" placeholder:"NAME" help:"Name of this node, unique in the grid (default: the host's, with the store's id or the Redis port)."`
	Site    string   `group:"Node" placeholder:"LABEL" help:"Site or zone. The owners of a key are kept in different sites, then racks, then machines."`
	Rack    string   `group:"Node" placeholder:"LABEL" help:"Rack within the site."`
	Machine string   `group:"Node" placeholder:"LABEL" help:"Machine within the rack (default: the host's name)."`
	Weight  *float64 `group:"Node" placeholder:"N" default:"1" help:"Share of the keys, relative to other nodes. With 0 it serves clients and owns nothing (default: ${default})."`

	Grid GridConfig `embed:"" group:"Grid"`

	MaxMemory Size   `group:"Storage" placeholder:"SIZE" help:"Memory for keys and values, such as 512MB or 2GiB (default: half of the container's or machine's)."`
	StoreDir  string `group:"Storage" placeholder:"DIR" help:"Keep this node's copies on disk too. They then survive a restart, and may outgrow memory."`
	LockDir   string `group:"Storage" placeholder:"DIR" help:"Where to keep the lock file by which a restarted node proves its predecessor dead (default: the user's cache directory)."`

	RehashRate   Size          `group:"Rehash" placeholder:"SIZE" help:"Bytes a second that this node may push to others (default: no limit)."`
	LeaveTimeout time.Duration `group:"Rehash" placeholder:"DURATION" default:"30s" help:"How long a handover may go without progress before the node gives up and exits (default: ${default})."`
	ResumeAfter  time.Duration `group:"Rehash" placeholder:"DURATION" default:"10s" help:"When all owners of a segment have crashed, how long the first store that is back waits to compare its copy with the others' (default: ${default})."`
	LostAfter    time.Duration `group:"Rehash" placeholder:"DURATION" help:"Restart segments EMPTY once they have had no owner for this long. For pure caches only (default: never)."`

	RESP      string     `name:"resp" group:"Redis protocol" placeholder:"HOST:PORT" help:"Address for Redis clients (default: 127.0.0.1, on the first free port from 6379)."`
	Advertise string     `group:"Redis protocol" placeholder:"HOST[:PORT]" help:"Address that cluster clients are sent to (default: that of --resp, or a network interface's if it listens on all)."`
	Redis     RESPConfig `embed:"" group:"Redis protocol"`

	HTTP string    `name:"http" group:"HTTP" placeholder:"HOST:PORT" help:"Address for status, health, metrics and the web page (default: 127.0.0.1, on the first free port from 8379)."`
	Web  WebConfig `embed:"" group:"HTTP"`

	Bus       bus.Config `embed:""`
	KeyEvents bool       `group:"NATS" help:"Publish the changes of keys that this node heads. Set it on every node or on none."`

	Log LogConfig `embed:"" group:"Logging"`
	// Logger, if set, is used instead of the one that Log describes.
	Logger *slog.Logger `kong:"-"`
	// OnMemoryFreed, if set, is told on another goroutine when so many bytes of copies
	// that the node gave away have become garbage. See program.ReturnFreedMemory.
	OnMemoryFreed func(bytes int64) `kong:"-"`
	// OnPush, if set, is told many times a second while copies are pushed to the node. It
	// must be quick. See program.TuneCollector.
	OnPush func() `kong:"-"`
}

// GridConfig holds what the node that creates a grid fixes for its life. A later
// node adopts what it leaves zero, and is refused if it asks for something else.
type GridConfig struct {
	Owners   int             `placeholder:"N" help:"Copies of each key (default: the grid's, or 2 for a new one)."`
	Segments int             `placeholder:"N" help:"Parts that the keys are divided into (default: the grid's, or 1024 for a new one)."`
	Eviction events.Eviction `placeholder:"none|lfu" help:"At the memory limit, none refuses writes and lfu drops cold keys (default: the grid's, or none for a new one)."`
}

func (g GridConfig) validate() error {
	// What is to be adopted stands in as any valid value.
	created := events.Created{
		ID: uuid.Max, Format: events.Format,
		Owners: cmp.Or(g.Owners, 1), Segments: cmp.Or(g.Segments, 1), Eviction: cmp.Or(g.Eviction, events.EvictNone),
	}
	return created.Validate()
}

// complete fills in the defaults that do not depend on a listener or the store,
// and refuses bad settings before anything is opened.
func (c *Config) complete(host string) error {
	if err := kong.ApplyDefaults(c); err != nil {
		return err
	}
	c.Machine = cmp.Or(c.Machine, host)
	if c.MaxMemory == 0 {
		var err error
		if c.MaxMemory, err = DefaultMaxMemory(); err != nil {
			return err
		}
	}
	if c.Logger == nil {
		c.Logger = c.Log.NewLogger(os.Stderr)
	}
	return c.validate()
}

func (c *Config) validate() error {
	switch {
	case c.MaxMemory < minMemory:
		return fmt.Errorf("--max-memory must be at least %v, not %v; give a unit, as in 512MB", minMemory, c.MaxMemory)
	case c.RehashRate < 0:
		return errors.New("--rehash-rate must not be negative")
	case c.LeaveTimeout < 0:
		return errors.New("--leave-timeout must not be negative")
	case c.ResumeAfter < 0:
		return errors.New("--resume-after must not be negative")
	case c.LostAfter < 0:
		return errors.New("--lost-after must not be negative")
	}
	_, badGrid := c.Bus.Subjects()
	member := c.member(cmp.Or(c.Name, "unnamed"), uuid.Max)
	member.ID = uuid.Max
	return cmp.Or(badGrid, c.Grid.validate(), member.Validate())
}

// member describes the node as far as its settings go.
func (c *Config) member(name string, process uuid.UUID) events.Node {
	return events.Node{
		Name: name, Process: process, Weight: *c.Weight,
		Topology: ring.Topology{Site: c.Site, Rack: c.Rack, Machine: c.Machine},
	}
}
