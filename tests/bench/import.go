package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

// importOfLargeValues shows whether the time of an import depends on the length of its lines.
func importOfLargeValues(ctx context.Context, b *bench) (err error) {
	const title, total = "Import of 64 MiB", 64 << 20
	if !b.wants(title) {
		return nil
	}
	t := b.table(title, "", "The file is checked, and then written to the grid.")
	m, err := b.startSolo(ctx, system.GridConfig{})
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "bench-import-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir), b.stopAll()) }()

	for _, size := range []int{1 << 20, 32 << 20} {
		file := filepath.Join(dir, exportFile)
		if err := os.WriteFile(file, entryLines(load.Uniform(total/size, size)), 0o600); err != nil {
			return err
		}
		err := b.repeat(func() error {
			seconds, err := timed(func() error { return m.grid.Command(ctx, "import", file) })
			t.Add(measure("Values of "+sizeName(size), report.Seconds, report.Ratio), report.Ours, seconds)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func entryLines(data load.Dataset) (lines []byte) {
	for i := range data.Keys {
		lines = fmt.Appendf(lines, `{"key":"large:%d","value":{"base64":"%s"}}`+"\n", i, base64.StdEncoding.EncodeToString(data.Value(i, 0)))
	}
	return lines
}
