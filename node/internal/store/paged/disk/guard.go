package disk

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// A write that finds the disk full, and may take no more of the reserve, is tried
	// again every retryPause. Compactions give up meanwhile, which frees their space.
	retryPause, retries = 100 * time.Millisecond, 50
	// These are what Pebble calls the tables that compactions and flushes write.
	compactionCategory vfs.DiskWriteCategory = "pebble-compaction"
	flushCategory      vfs.DiskWriteCategory = "pebble-memtable-flush"
)

// errCompactionPutOff makes Pebble remove what a compaction has written, and try again.
var errCompactionPutOff = errors.New("the disk is full, and a compaction needs more than the reserve")

// failure remembers the first failure.
type failure struct {
	once     sync.Once
	err      error
	happened chan struct{}
}

func (f *failure) note(err error) {
	if err != nil {
		f.once.Do(func() {
			f.err = err
			close(f.happened)
		})
	}
}

func (f *failure) first() error {
	select {
	case <-f.happened:
		return f.err
	default:
		return nil
	}
}

// guardedFS stands between Pebble and the disk. Pebble answers a failed write with
// an exit, a panic on some goroutine, or endless retries. So it never hears of one:
// the failure is noted, that change and all later ones are discarded, and the directory
// stays as a crash at that instant would have left it. A full disk is a failure only
// when the reserve cannot help.
type guardedFS struct {
	vfs.FS
	guard
}

// guard makes changes to the disk, unless there has been a failure.
type guard struct {
	failure  *failure
	reserve  *reserve
	priority priority
}

// once is for a change that cannot be tried again. It always reports success.
func (g guard) once(change func() error) error {
	if g.failure.first() == nil {
		g.failure.note(change())
	}
	return nil
}

// retry finds space for a change. Its only error is errCompactionPutOff.
func (g guard) retry(change func() error) error {
	for pauses := 0; g.failure.first() == nil; {
		switch err := change(); {
		case !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT):
			g.failure.note(err)
			return nil
		case g.reserve.release(g.priority):
		case g.priority == compacting:
			g.reserve.putOff.Add(1)
			time.Sleep(retryPause) // Pebble would try again at once.
			return errCompactionPutOff
		case pauses == retries:
			g.failure.note(fmt.Errorf("the disk is full, and the store's reserve is used up: %w", err))
		default:
			pauses++
			time.Sleep(retryPause)
		}
	}
	return nil
}

func (f guardedFS) open(category vfs.DiskWriteCategory, open func() (vfs.File, error)) (vfs.File, error) {
	file := guardedFile{guard: f.guard}
	if category == compactionCategory {
		file.priority = compacting
	}
	err := file.retry(func() error {
		opened, err := open()
		if err == nil {
			file.File = opened
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if file.File == nil {
		file.File, err = vfs.NewMem().Create("discarded", vfs.WriteCategoryUnspecified)
	}
	if category == compactionCategory || category == flushCategory {
		return buffered(file), err
	}
	return file, err
}

func (f guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.open(category, func() (vfs.File, error) { return f.FS.Create(name, category) })
}

func (f guardedFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	return f.open(category, func() (vfs.File, error) { return f.FS.OpenReadWrite(name, category, opts...) })
}

func (f guardedFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.open(category, func() (vfs.File, error) { return f.FS.ReuseForWrite(old, name, category) })
}

func (f guardedFS) OpenDir(name string) (vfs.File, error) {
	return f.open(vfs.WriteCategoryUnspecified, func() (vfs.File, error) { return f.FS.OpenDir(name) })
}

func (f guardedFS) Link(old, name string) error {
	return f.retry(func() error { return f.FS.Link(old, name) })
}

func (f guardedFS) Rename(old, name string) error {
	return f.retry(func() error { return f.FS.Rename(old, name) })
}

func (f guardedFS) MkdirAll(dir string, perm os.FileMode) error {
	return f.retry(func() error { return f.FS.MkdirAll(dir, perm) })
}

func (f guardedFS) Remove(name string) error {
	return f.once(func() error {
		if f.reserve.keep(name) {
			return nil
		}
		if err := f.FS.Remove(name); !os.IsNotExist(err) {
			return err
		}
		return nil
	})
}

func (f guardedFS) RemoveAll(name string) error {
	return f.once(func() error { return f.FS.RemoveAll(name) })
}

func (f guardedFS) Unwrap() vfs.FS { return f.FS }

type guardedFile struct {
	vfs.File
	guard
}

func (f guardedFile) Write(p []byte) (int, error) {
	rest := p
	err := f.retry(func() error {
		n, err := f.File.Write(rest)
		rest = rest[n:]
		return err
	})
	if err != nil {
		return len(p) - len(rest), err
	}
	return len(p), nil
}

func (f guardedFile) WriteAt(p []byte, offset int64) (int, error) {
	return len(p), f.retry(func() error {
		_, err := f.File.WriteAt(p, offset)
		return err
	})
}

// Preallocate is only a hint, which some file systems refuse.
func (f guardedFile) Preallocate(offset, length int64) error {
	return f.once(func() error {
		_ = f.File.Preallocate(offset, length)
		return nil
	})
}

// A sync that has failed may have dropped what it was to write.

func (f guardedFile) Sync() error     { return f.once(f.File.Sync) }
func (f guardedFile) SyncData() error { return f.once(f.File.SyncData) }

func (f guardedFile) SyncTo(length int64) (full bool, _ error) {
	err := f.once(func() (err error) {
		full, err = f.File.SyncTo(length)
		return err
	})
	return full, err
}

func (f guardedFile) Close() error {
	f.failure.note(f.File.Close())
	return nil
}
