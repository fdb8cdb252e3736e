package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9/logging"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/backup"
)

// standard is the name of standard input or output, in place of a file's.
const standard = "-"

type exportCommand struct {
	File  raw  `arg:"" optional:"" default:"-" predictor:"file" help:"The file to write, which is replaced only by a whole export, and compressed if its name ends in .gz. Without one, standard output."`
	Match raw  `placeholder:"GLOB" help:"Only the keys that match."`
	DB    *int `name:"db" placeholder:"N" help:"Only this database, whose keys are then written without its number (default: all)."`
}

func (c *exportCommand) Run(ctx context.Context, s *session) error {
	if c.DB != nil {
		if _, err := kv.Database(*c.DB); err != nil {
			return badInput("--db: %w", err)
		}
	}
	grid, err := s.client(ctx)
	if err != nil {
		return err
	}
	// Counting also finds an unavailable segment before anything is written.
	counts, err := kv.CountDatabases(ctx, grid, nil)
	if err != nil {
		return fmt.Errorf("cannot export: %w", err)
	}
	job, keys := backup.Export{Grid: grid, Name: s.Bus.Grid, Pattern: []byte(c.Match)}, int64(0)
	for db, count := range counts {
		switch {
		case c.DB == nil && count > 0:
			job.Databases, keys = append(job.Databases, kv.Space(db)), keys+count
		case c.DB != nil && *c.DB == db:
			job.Grid, keys = kv.In(grid, kv.Space(db)), count
		}
	}
	if c.Match != "" {
		keys = 0
	}
	var totals backup.Totals
	bar := s.progress("exporting")
	job.Progress = func(t backup.Totals) { bar.set(t.Entries, keys) }
	write := func(w io.Writer) (err error) {
		defer bar.end()
		totals, err = job.Run(ctx, w)
		return err
	}
	if c.File == standard {
		return write(s.Out)
	}
	if backup.NamesGzip(string(c.File)) {
		write = backup.Gzipped(write)
	}
	if err := backup.Replace(string(c.File), write); err != nil {
		return fmt.Errorf("cannot export to %s: %w", quoted(string(c.File)), err)
	}
	return showLine(s, totals, "Exported %s, %s.", counted(totals.Entries, "key"), size(totals.Bytes))
}

type importCommand struct {
	Source       raw  `arg:"" predictor:"file" help:"A file, which is gzip if its name ends in .gz, - for standard input, redis://HOST:PORT[/DB] (rediss:// for TLS), or kv://BUCKET."`
	Match        raw  `placeholder:"GLOB" help:"Only the keys that match."`
	DB           int  `name:"db" placeholder:"N" help:"The database for the keys of the source's database 0, or of the one that its URL names (default: 0)."`
	Prefix       raw  `placeholder:"TEXT" help:"Put this before the name of each key."`
	KeepExisting bool `help:"Leave the keys that the grid has as they are, instead of overwriting them."`
	DryRun       bool `help:"Read the source and report, but write nothing."`
	Partial      bool `help:"Take an export that has been cut short or edited."`
	LeaveBehind  bool `help:"Succeed although the source has what a grid cannot hold, such as consumer groups or the types of modules."`

	SourcePassword string `env:"PUSHGRID_SOURCE_PASSWORD" placeholder:"SECRET" help:"Password of the Redis server. Prefer the environment variable: others can see flags."`
	SourceTLSCA    string `name:"source-tls-ca" placeholder:"FILE" predictor:"file" help:"Authorities to trust for the Redis server's certificate, instead of the system's."`
	SourceTLSCert  string `name:"source-tls-cert" placeholder:"FILE" predictor:"file" help:"Client certificate to show to the Redis server."`
	SourceTLSKey   string `name:"source-tls-key" placeholder:"FILE" predictor:"file" help:"Private key of --source-tls-cert."`
	SourceNATS     string `name:"source-nats" placeholder:"URL" help:"NATS system that has the bucket, if not the grid's."`
	SourceContext  string `placeholder:"NAME" help:"Context of the nats CLI that reaches the bucket, if it is not in the grid's account."`
}

func (c *importCommand) Run(ctx context.Context, s *session) error {
	if _, err := kv.Database(c.DB); err != nil {
		return badInput("--db: %w", err)
	}
	job := backup.Import{DB: c.DB, Pattern: []byte(c.Match), Prefix: []byte(c.Prefix), KeepExisting: c.KeepExisting}
	if !c.DryRun {
		grid, err := s.client(ctx)
		if err != nil {
			return err
		}
		job.Grid = grid
	}
	source, total, err := c.open(ctx, s)
	if err != nil {
		return hintPartial(err)
	}
	bar := s.progress("importing")
	job.Progress = func(t backup.Totals) { bar.set(t.Entries, total) }
	report, err := job.Run(ctx, source)
	if bar.end(); err != nil {
		if report.Entries > 0 && !c.DryRun {
			err = fmt.Errorf("stopped after importing %s: %w", counted(report.Entries, "key"), err)
		}
		return hintPartial(err)
	}
	err = show(s, report, func(w io.Writer) { writeReport(w, report, c.DryRun) })
	if err == nil && report.LeftBehind > 0 && !c.LeaveBehind {
		return coded{exitCondition, fmt.Errorf("the import leaves all or part of %s behind in the source (--leave-behind accepts that)", counted(report.LeftBehind, "key"))}
	}
	return err
}

func writeReport(w io.Writer, report backup.Report, dryRun bool) {
	verb := "Imported"
	if dryRun {
		verb = "Would import"
	}
	example := func(reason string) string {
		if key, has := report.Examples[reason]; has {
			return ", such as " + quoted(string(key))
		}
		return ""
	}
	fmt.Fprintf(w, "%s %s, %s.\n", verb, counted(report.Entries, "key"), size(report.Bytes))
	for _, what := range slices.Sorted(maps.Keys(report.Without)) {
		fmt.Fprintf(w, "Left out the %s of %s%s.\n", what, counted(report.Without[what], "key"), example(what))
	}
	for _, reason := range slices.Sorted(maps.Keys(report.Skipped)) {
		fmt.Fprintf(w, "Skipped %s: %s%s.\n", counted(report.Skipped[reason], "key"), quoted(reason), example(reason))
	}
	for _, note := range report.Notes {
		fmt.Fprintln(w, note)
	}
}

func hintPartial(err error) error {
	if errors.Is(err, backup.ErrIncomplete) {
		return fmt.Errorf("%w (--partial imports what is there)", err)
	}
	return err
}

// open returns the source, and how many entries it has if that is known.
func (c *importCommand) open(ctx context.Context, s *session) (source backup.Source, entries int64, err error) {
	scheme, rest, isURL := strings.Cut(string(c.Source), "://")
	switch scheme = strings.Replace(scheme, "valkey", "redis", 1); {
	case !isURL:
		return c.openFile(ctx, s)
	case scheme == "kv":
		source, err = c.openBucket(s, rest)
		return source, 0, err
	case scheme == "redis" || scheme == "rediss":
		logging.Disable() // The library would print each failure that it also returns.
		source, err = backup.NewRedis(backup.RedisConfig{
			URL: scheme + "://" + rest, Password: c.SourcePassword, Pattern: string(c.Match),
			TLSCA: c.SourceTLSCA, TLSCert: c.SourceTLSCert, TLSKey: c.SourceTLSKey,
		})
		if err != nil {
			return nil, 0, badInput("%w", err)
		}
		return source, 0, nil
	}
	return nil, 0, badInput("a source is a file, redis://, rediss:// or kv://, not %.20q", scheme+"://")
}

// openFile reads a file that can be read twice to its end first, so that a bad
// one changes nothing.
func (c *importCommand) openFile(ctx context.Context, s *session) (backup.Source, int64, error) {
	in := s.In
	if c.Source != standard {
		f, err := backup.Open(string(c.Source))
		if err != nil {
			return nil, 0, badInput("%w", err)
		}
		in, s.closers = f, append(s.closers, func() { _ = f.Close() }) // it was only read
	}
	file := backup.File{Reader: in, Partial: c.Partial, Gzip: backup.NamesGzip(string(c.Source))}
	seeker, start, seekable := positionOf(in)
	if !seekable {
		file.Reader = interruptible(ctx, in)
	}
	if !seekable || c.DryRun {
		return file, 0, nil
	}
	bar := s.progress("checking")
	report, err := backup.Import{Pattern: []byte(c.Match), Progress: func(t backup.Totals) { bar.set(t.Entries, 0) }}.Run(ctx, file)
	if bar.end(); err != nil {
		return nil, 0, fmt.Errorf("nothing was imported: %w", err)
	}
	_, err = seeker.Seek(start, io.SeekStart)
	return file, report.Entries, err
}

func positionOf(r io.Reader) (seeker io.Seeker, position int64, seekable bool) {
	if seeker, seekable = r.(io.Seeker); !seekable || isTerminal(r) {
		return nil, 0, false
	}
	position, err := seeker.Seek(0, io.SeekCurrent)
	return seeker, position, err == nil
}

func (c *importCommand) openBucket(s *session, name string) (backup.Source, error) {
	config := s.Bus
	if c.SourceNATS != "" || c.SourceContext != "" {
		// The grid's credentials are not to be shown to another system.
		config = bus.Config{URL: c.SourceNATS, Context: c.SourceContext}
	}
	nc, err := config.Connect("pushgrid import")
	if err != nil {
		return nil, unreachable(err)
	}
	s.closers = append(s.closers, nc.Close)
	js, err := config.API().Open(nc)
	return backup.Bucket{JetStream: js, Name: name}, err
}
