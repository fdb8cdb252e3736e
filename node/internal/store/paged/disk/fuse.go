package disk

import (
	"os"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// fuse remembers the first failure.
type fuse struct {
	once  sync.Once
	err   error
	blown chan struct{}
}

func (f *fuse) blow(err error) {
	if err != nil {
		f.once.Do(func() {
			f.err = err
			close(f.blown)
		})
	}
}

func (f *fuse) failure() error {
	select {
	case <-f.blown:
		return f.err
	default:
		return nil
	}
}

// guard makes a change unless the fuse has blown. It always reports success.
func (f *fuse) guard(change func() error) error {
	if f.failure() == nil {
		f.blow(change())
	}
	return nil
}

// fusedFS stands between Pebble and the disk. Pebble answers a failed write with
// an exit, a panic on some goroutine, or endless retries. So it never hears of one:
// the fuse blows, that change and all later ones are discarded, and the directory
// stays as a crash at that instant would have left it.
type fusedFS struct {
	vfs.FS
	fuse *fuse
}

func (f fusedFS) open(open func() (vfs.File, error)) (file vfs.File, err error) {
	if f.fuse.failure() == nil {
		if file, err = open(); err == nil {
			return fusedFile{file, f.fuse}, nil
		}
		f.fuse.blow(err)
	}
	file, err = vfs.NewMem().Create("discarded", vfs.WriteCategoryUnspecified)
	return fusedFile{file, f.fuse}, err
}

func (f fusedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.Create(name, category) })
}

func (f fusedFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.OpenReadWrite(name, category, opts...) })
}

func (f fusedFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.ReuseForWrite(old, name, category) })
}

func (f fusedFS) OpenDir(name string) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.OpenDir(name) })
}

func (f fusedFS) Link(old, name string) error {
	return f.fuse.guard(func() error { return f.FS.Link(old, name) })
}

func (f fusedFS) Rename(old, name string) error {
	return f.fuse.guard(func() error { return f.FS.Rename(old, name) })
}

func (f fusedFS) MkdirAll(dir string, perm os.FileMode) error {
	return f.fuse.guard(func() error { return f.FS.MkdirAll(dir, perm) })
}

func (f fusedFS) Remove(name string) error {
	return f.fuse.guard(func() error {
		if err := f.FS.Remove(name); !os.IsNotExist(err) {
			return err
		}
		return nil
	})
}

func (f fusedFS) RemoveAll(name string) error {
	return f.fuse.guard(func() error { return f.FS.RemoveAll(name) })
}

func (f fusedFS) Unwrap() vfs.FS { return f.FS }

type fusedFile struct {
	vfs.File
	fuse *fuse
}

func (f fusedFile) Write(p []byte) (int, error) {
	return len(p), f.fuse.guard(func() error {
		_, err := f.File.Write(p)
		return err
	})
}

func (f fusedFile) WriteAt(p []byte, offset int64) (int, error) {
	return len(p), f.fuse.guard(func() error {
		_, err := f.File.WriteAt(p, offset)
		return err
	})
}

// Preallocate is only a hint, which some file systems refuse.
func (f fusedFile) Preallocate(offset, length int64) error {
	return f.fuse.guard(func() error {
		_ = f.File.Preallocate(offset, length)
		return nil
	})
}

func (f fusedFile) Sync() error     { return f.fuse.guard(f.File.Sync) }
func (f fusedFile) SyncData() error { return f.fuse.guard(f.File.SyncData) }

func (f fusedFile) SyncTo(length int64) (full bool, _ error) {
	err := f.fuse.guard(func() (err error) {
		full, err = f.File.SyncTo(length)
		return err
	})
	return full, err
}

func (f fusedFile) Close() error {
	f.fuse.blow(f.File.Close())
	return nil
}
