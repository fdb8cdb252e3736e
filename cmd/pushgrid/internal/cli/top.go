package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
)

type topCommand struct {
	Part      string        `arg:"" optional:"" enum:"all,hot,sizes" default:"all" help:"hot samples the keys in use, and sizes scans every key (default: both)."`
	For       time.Duration `default:"2s" placeholder:"DURATION" help:"How long to sample, at most a minute (default: ${default})."`
	Limit     int           `default:"10" placeholder:"N" help:"Lines in each list, at most 1000 (default: ${default})."`
	DB        *int          `name:"db" placeholder:"N" help:"Only this database (default: all)."`
	Match     raw           `placeholder:"GLOB" help:"Only the keys that match."`
	Delimiter string        `default:":" placeholder:"TEXT" help:"What ends a prefix (default: a colon)."`
	Depth     int           `default:"1" placeholder:"N" help:"How many delimiters a prefix takes in (default: ${default})."`
}

// topResult has the parts that were asked for.
type topResult struct {
	Hot   *operate.Heat  `json:"hot,omitempty"`
	Sizes *operate.Sizes `json:"sizes,omitempty"`
}

func (c *topCommand) check() error {
	switch {
	case c.For <= 0 || c.For.Seconds() > admin.MaxHotSeconds:
		return badInput("--for must be above 0, and at most %d seconds", admin.MaxHotSeconds)
	case c.Limit < 1 || c.Limit > admin.MaxHotKeys:
		return badInput("--limit must be from 1 to %d", admin.MaxHotKeys)
	case c.Depth < 1 || c.Delimiter == "":
		return badInput("a prefix needs a --delimiter, and a --depth of at least 1")
	case c.DB != nil:
		return database{*c.DB}.check()
	}
	return nil
}

func (c *topCommand) Run(ctx context.Context, s *session) error {
	if err := c.check(); err != nil {
		return err
	}
	untilDenied, grid, err := s.grid(ctx)
	if err != nil {
		return err
	}
	var result topResult
	if c.Part != "sizes" {
		if result.Hot, err = c.heat(untilDenied, grid); err != nil {
			return err
		}
	}
	if c.Part != "hot" {
		if result.Sizes, err = c.sizes(ctx, s, grid); err != nil {
			return fmt.Errorf("cannot scan the keys: %w", err)
		}
	}
	return show(s, result, func(w io.Writer) {
		if result.Hot != nil {
			c.printHeat(w, result.Hot)
		}
		if c.Part == "all" {
			fmt.Fprintln(w)
		}
		if result.Sizes != nil {
			printSizes(w, result.Sizes)
		}
	})
}

func (c *topCommand) covers(db kv.Space) bool { return c.DB == nil || *c.DB == int(db) }

func (c *topCommand) heat(ctx context.Context, grid operate.Grid) (*operate.Heat, error) {
	heat, err := grid.Heat(ctx, c.For)
	heat.Keys = slices.DeleteFunc(heat.Keys, func(k operate.HotKey) bool {
		return !c.covers(k.DB) || c.Match != "" && !kv.Match([]byte(c.Match), k.Key)
	})
	heat.Keys = heat.Keys[:min(len(heat.Keys), c.Limit)]
	return &heat, err
}

func (c *topCommand) sizes(ctx context.Context, s *session, grid operate.Grid) (*operate.Sizes, error) {
	keys, err := s.clientOf(ctx, grid)
	if err != nil {
		return nil, err
	}
	counts, err := kv.CountDatabases(ctx, keys, nil)
	if err != nil {
		return nil, err
	}
	scan := operate.SizeScan{Grid: keys, Pattern: []byte(c.Match), Delimiter: []byte(c.Delimiter), Depth: c.Depth, Limit: c.Limit}
	for db, count := range counts {
		if count > 0 && c.covers(kv.Space(db)) {
			scan.Databases = append(scan.Databases, kv.Space(db))
		}
	}
	sizes, err := scan.Run(ctx)
	return &sizes, err
}

func percent[N int64 | float64](part, whole N) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/max(float64(whole), 1e-9))
}

func (c *topCommand) printHeat(w io.Writer, heat *operate.Heat) {
	fmt.Fprintf(w, "%.0f operations a second, over %v.\n", heat.Total, c.For)
	if len(heat.Silent) > 0 {
		fmt.Fprintf(w, "That leaves out %s, which did not answer.\n", list(heat.Silent, ", "))
	}
	if len(heat.Keys) > 0 {
		fmt.Fprintln(w, "\nREADS/S\tWRITES/S\tSHARE\tDB\tHOTTEST KEYS")
	}
	for _, k := range heat.Keys {
		fmt.Fprintf(w, "%.1f\t%.1f\t%s\t%d\t%s\n", k.Reads, k.Writes, percent(k.Reads+k.Writes, heat.Total), k.DB, quoted(string(k.Key)))
	}
}

func printSizes(w io.Writer, sizes *operate.Sizes) {
	if fmt.Fprintf(w, "%s in %s, for each copy.\n", size(sizes.Bytes), counted(sizes.Keys, "key")); sizes.Keys == 0 {
		return
	}
	fmt.Fprintln(w, "\nSIZE\tTYPE\tDB\tLARGEST KEYS")
	for _, k := range sizes.Largest {
		fmt.Fprintf(w, "%s\t%s\t%d\t%s\n", size(k.Bytes), k.Type, k.DB, quoted(string(k.Key)))
	}
	fmt.Fprintln(w, "\nSIZE\tSHARE\tKEYS\tDB\tPREFIX")
	line := func(a operate.Amount, db, prefix string) {
		fmt.Fprintf(w, "%s\t%s\t%d\t%s\t%s\n", size(a.Bytes), percent(a.Bytes, sizes.Bytes), a.Keys, db, prefix)
	}
	for _, p := range sizes.Prefixes {
		prefix := "(none)"
		if len(p.Prefix) > 0 {
			prefix = quoted(string(p.Prefix))
		}
		line(p.Amount, fmt.Sprint(p.DB), prefix)
	}
	if sizes.Others.Keys > 0 {
		line(sizes.Others, "", "(others)")
	}
}
