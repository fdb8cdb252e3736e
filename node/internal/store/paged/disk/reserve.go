package disk

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/uuid"
)

const (
	reservePrefix = "PUSHGRID-RESERVE-"
	// keptSuffix marks a file that was Pebble's, and so still has deleted data in it.
	keptSuffix = ".old"
	// A reserve is made of about reserveFiles files, of at least minReserveFile each.
	reserveFiles, minReserveFile = 32, 64 << 10
)

// priority says how much of the reserve a write must leave to more urgent ones.
type priority int

const (
	// Commits and flushes cannot be put off. They leave an eighth for opening the store.
	committing priority = iota + 1
	// A compaction can be given up, which frees what it has written.
	compacting
)

// reserve is disk space that the store occupies with files of no use, and frees when
// a write finds the disk full. Deletes and restarts then work even if something else
// has filled the disk.
type reserve struct {
	fs  vfs.FS
	dir string

	// putOff counts the compactions for which the reserve was not enough.
	putOff atomic.Int64

	mu    sync.Mutex
	files []reserveFile
	// size is that of the files, and target what it should be: 0 until the store is open.
	size, target int64
	// scarce says that a write has found the disk full, and that it has not been roomy since.
	scarce bool
}

type reserveFile struct {
	path string
	size int64
}

// load takes up the files of an earlier process, and returns the size of all others.
func (r *reserve) load() (others int64, err error) {
	names, err := r.fs.List(r.dir)
	if err != nil {
		return 0, err
	}
	for _, name := range names {
		path := r.fs.PathJoin(r.dir, name)
		info, err := r.fs.Stat(path)
		switch {
		case err != nil:
			return 0, err
		case strings.HasPrefix(name, reservePrefix):
			r.add(reserveFile{path, info.Size()})
		default:
			others += info.Size()
		}
	}
	return others, nil
}

func (r *reserve) add(f reserveFile) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files, r.size = append(r.files, f), r.size+f.size
}

func (r *reserve) setTarget(target int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.target = target
}

func (r *reserve) sizes() (size, target int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.size, r.target
}

// release frees one file unless that would leave too little, and reports whether it did.
func (r *reserve) release(p priority) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scarce = true
	last := len(r.files) - 1
	return last >= 0 && r.size-r.files[last].size >= r.target/8*int64(p) && r.remove(last)
}

func (r *reserve) remove(i int) bool {
	if r.fs.Remove(r.files[i].path) != nil {
		return false
	}
	r.size -= r.files[i].size
	r.files = slices.Delete(r.files, i, i+1)
	return true
}

// keep makes a file that is to be removed a part of the reserve, if that needs it.
// Whatever has filled the disk would otherwise take the space as soon as it is free.
func (r *reserve) keep(path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.scarce || r.size >= r.target {
		return false
	}
	kept := r.newPath() + keptSuffix
	info, err := r.fs.Stat(path)
	if err != nil || info.Size() == 0 || r.fs.Rename(path, kept) != nil {
		return false
	}
	r.files, r.size = append(r.files, reserveFile{kept, info.Size()}), r.size+info.Size()
	return true
}

func (r *reserve) newPath() string { return r.fs.PathJoin(r.dir, reservePrefix+uuid.NewString()) }

// trim removes a file that was kept or is not needed, unless space is scarce.
func (r *reserve) trim(free int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if free < r.target/4 {
		return false
	}
	r.scarce = false
	i := slices.IndexFunc(r.files, func(f reserveFile) bool {
		return strings.HasSuffix(f.path, keptSuffix) || r.size-f.size > r.target+r.target/4
	})
	return i >= 0 && r.remove(i)
}

// adjust moves the reserve a file towards its target, if the disk has so many bytes
// free. It reports whether there may be more to do.
func (r *reserve) adjust(free int64) bool {
	size, target := r.sizes()
	step := max(target/reserveFiles, minReserveFile)
	if size+step > target || free < 2*step {
		return r.trim(free)
	}
	f := reserveFile{r.newPath(), step}
	if r.write(f) != nil { // Something else took the space first. The room shows it.
		_ = r.fs.Remove(f.path)
		return false
	}
	r.add(f)
	return true
}

// write fills f with noise, which a file system can neither compress nor share.
func (r *reserve) write(f reserveFile) error {
	file, err := r.fs.Create(f.path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	var seed [32]byte
	copy(seed[:], f.path[len(f.path)-len(seed):])
	_, err = io.CopyN(file, rand.NewChaCha8(seed), f.size)
	return errors.Join(err, file.Close())
}
