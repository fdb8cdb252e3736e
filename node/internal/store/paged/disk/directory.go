package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Format is the newest version of the layout of keys, extents and pages, and of the
// saved state. A directory has format 1 until it is given the state of a newer grid.
const Format = 2

// markerPrefix and the format name an empty file that marks a store. A name is
// there or not after a crash, and can be read without touching anything.
const markerPrefix = "PUSHGRID-FORMAT-"

// claim locks dir, after making it a store if it is absent or empty.
func claim(files vfs.FS, dir string) (*pebble.Lock, error) {
	names, err := files.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// The root of a fresh volume is as good as empty.
	names = slices.DeleteFunc(names, func(name string) bool { return name == "lost+found" })
	if len(names) == 0 {
		err = mark(files, dir, 1)
	} else {
		err = checkFormat(names)
	}
	if err != nil {
		return nil, err
	}
	lock, err := pebble.LockDirectory(dir, files)
	if _, failed := errors.AsType[*fs.PathError](err); err != nil && (!failed || errors.Is(err, syscall.EAGAIN)) {
		return nil, fmt.Errorf("it is locked by another node: %w", err)
	}
	return lock, err
}

func checkFormat(names []string) error {
	newest := 0
	for _, name := range names {
		if suffix, ok := strings.CutPrefix(name, markerPrefix); ok {
			if format, err := strconv.Atoi(suffix); err == nil {
				newest = max(newest, format)
			}
		}
	}
	switch {
	case newest == 0:
		return errors.New("it is not empty and is not a Pushgrid store")
	case newest > Format:
		return fmt.Errorf("it has format %d, and this version of Pushgrid reads up to format %d", newest, Format)
	}
	return nil
}

func mark(files vfs.FS, dir string, format int) error {
	// Each directory that is created must be synced in its parent.
	changed := []string{dir}
	for path := dir; path != files.PathDir(path); path = files.PathDir(path) {
		if _, err := files.Stat(path); err == nil {
			break
		}
		changed = append(changed, files.PathDir(path))
	}
	if err := files.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	err := syncAndClose(files.Create(files.PathJoin(dir, markerPrefix+strconv.Itoa(format)), vfs.WriteCategoryUnspecified))
	for i := 0; err == nil && i < len(changed); i++ {
		err = syncAndClose(files.OpenDir(changed[i]))
	}
	return err
}

func syncAndClose(f vfs.File, err error) error {
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
