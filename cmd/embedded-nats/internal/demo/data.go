package demo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pushgrid/pushgrid/bus/kv"
	generated "github.com/pushgrid/pushgrid/bus/kv/dataset"
	"github.com/pushgrid/pushgrid/node"
)

const (
	defaultKeys = 200_000
	valueSize   = 256
	// recordCost is a generous guess at what an entry takes beyond its key and value.
	recordCost = 64
)

var errOversized = fmt.Errorf("larger than a value may be (%v)", node.Size(kv.MaxValueSize))

// record is a key and the value that it should have. A nil value means none.
type record struct {
	key   string
	value []byte
}

// dataset is what the demonstration loads, and keeps to compare with.
type dataset struct {
	records []record
	bytes   int64
	skipped int
	// room is the memory that further records may take.
	room int64
}

func (c Config) dataset(ctx context.Context, out *printer) (dataset, error) {
	memory, err := node.DefaultMaxMemory()
	if err != nil {
		return dataset{}, err
	}
	// The process holds it three times over, and a fourth time while it moves.
	data := dataset{room: int64(memory / 4)}
	if c.From != "" {
		out.heading("Read the files under %q", c.From)
		err = data.addFiles(ctx, c.From, out)
	} else {
		err = data.generate(cmp.Or(c.Keys, defaultKeys))
	}
	return data, err
}

func (d *dataset) add(key string, value []byte) error {
	if d.room -= int64(len(key) + len(value) + recordCost); d.room < 0 {
		return fmt.Errorf("there is too much data: this machine has room for a demonstration with about %s", size(d.bytes))
	}
	d.records = append(d.records, record{key, value})
	d.bytes += int64(len(value))
	return nil
}

func (d *dataset) generate(keys int) error {
	if keys < 0 {
		return errors.New("--keys must be positive")
	}
	set := generated.Set{Prefix: "key", Keys: keys, ValueSize: valueSize}
	for i := range set.Keys {
		if err := d.add(set.Key(i), set.Value(i)); err != nil {
			return err
		}
	}
	return nil
}

// addFiles adds the files under dir, and reports those that it has to skip.
func (d *dataset) addFiles(ctx context.Context, dir string, out *printer) error {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, unreadable error) error {
		switch {
		case path == root && unreadable == nil && !entry.IsDir():
			return fmt.Errorf("%q is not a directory", dir)
		case path == root:
			return unreadable
		case ctx.Err() != nil || unreadable == nil && entry.IsDir():
			return ctx.Err()
		}
		name, err := filepath.Rel(root, path)
		if err != nil {
			return err
		}
		var value []byte
		if unreadable == nil {
			value, unreadable = readFile(path)
		}
		if unreadable == nil {
			return d.add(filepath.ToSlash(name), value)
		}
		if failure, ok := errors.AsType[*fs.PathError](unreadable); ok {
			unreadable = failure.Err // The rest is the name again, unquoted.
		}
		d.skipped++
		out.line("skipped %q: %v", name, unreadable)
		return nil
	})
	if err == nil && len(d.records) == 0 {
		return fmt.Errorf("there are no files to load under %q", dir)
	}
	if err == nil {
		out.line("%d read, %d skipped", len(d.records), d.skipped)
	}
	return err
}

// readFile returns the contents of a regular file, or of one that path links to.
func readFile(path string) ([]byte, error) {
	// Before opening it, since opening a pipe would wait for a writer.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("a link to a directory")
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > kv.MaxValueSize:
		return nil, errOversized
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	contents := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if n, err := contents.ReadFrom(io.LimitReader(file, kv.MaxValueSize+1)); err != nil {
		return nil, err
	} else if n > kv.MaxValueSize {
		return nil, errOversized // It has grown.
	}
	return contents.Bytes(), nil
}
