package disk

import (
	"os"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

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

// guard makes a change unless there has been a failure. It always reports success.
func (f *failure) guard(change func() error) error {
	if f.first() == nil {
		f.note(change())
	}
	return nil
}

// guardedFS stands between Pebble and the disk. Pebble answers a failed write with
// an exit, a panic on some goroutine, or endless retries. So it never hears of one:
// the failure is noted, that change and all later ones are discarded, and the directory
// stays as a crash at that instant would have left it.
type guardedFS struct {
	vfs.FS
	failure *failure
}

func (f guardedFS) open(open func() (vfs.File, error)) (file vfs.File, err error) {
	if f.failure.first() == nil {
		if file, err = open(); err == nil {
			return guardedFile{file, f.failure}, nil
		}
		f.failure.note(err)
	}
	file, err = vfs.NewMem().Create("discarded", vfs.WriteCategoryUnspecified)
	return guardedFile{file, f.failure}, err
}

func (f guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.Create(name, category) })
}

func (f guardedFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.OpenReadWrite(name, category, opts...) })
}

func (f guardedFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.ReuseForWrite(old, name, category) })
}

func (f guardedFS) OpenDir(name string) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.OpenDir(name) })
}

func (f guardedFS) Link(old, name string) error {
	return f.failure.guard(func() error { return f.FS.Link(old, name) })
}

func (f guardedFS) Rename(old, name string) error {
	return f.failure.guard(func() error { return f.FS.Rename(old, name) })
}

func (f guardedFS) MkdirAll(dir string, perm os.FileMode) error {
	return f.failure.guard(func() error { return f.FS.MkdirAll(dir, perm) })
}

func (f guardedFS) Remove(name string) error {
	return f.failure.guard(func() error {
		if err := f.FS.Remove(name); !os.IsNotExist(err) {
			return err
		}
		return nil
	})
}

func (f guardedFS) RemoveAll(name string) error {
	return f.failure.guard(func() error { return f.FS.RemoveAll(name) })
}

func (f guardedFS) Unwrap() vfs.FS { return f.FS }

type guardedFile struct {
	vfs.File
	failure *failure
}

func (f guardedFile) Write(p []byte) (int, error) {
	return len(p), f.failure.guard(func() error {
		_, err := f.File.Write(p)
		return err
	})
}

func (f guardedFile) WriteAt(p []byte, offset int64) (int, error) {
	return len(p), f.failure.guard(func() error {
		_, err := f.File.WriteAt(p, offset)
		return err
	})
}

// Preallocate is only a hint, which some file systems refuse.
func (f guardedFile) Preallocate(offset, length int64) error {
	return f.failure.guard(func() error {
		_ = f.File.Preallocate(offset, length)
		return nil
	})
}

func (f guardedFile) Sync() error     { return f.failure.guard(f.File.Sync) }
func (f guardedFile) SyncData() error { return f.failure.guard(f.File.SyncData) }

func (f guardedFile) SyncTo(length int64) (full bool, _ error) {
	err := f.failure.guard(func() (err error) {
		full, err = f.File.SyncTo(length)
		return err
	})
	return full, err
}

func (f guardedFile) Close() error {
	f.failure.note(f.File.Close())
	return nil
}
