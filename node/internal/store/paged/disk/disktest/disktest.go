// Package disktest has a small disk for tests, which needs no mount.
package disktest

import (
	"io/fs"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Disk is a file system in memory whose writes fail once it is full.
type Disk struct {
	vfs.FS
	size int64

	mu    sync.Mutex
	files map[string]*int64
	// used is the sum of the files' sizes, and foreign what Fill has taken.
	used, foreign int64
	refusals      int
}

// New returns an empty disk of so many bytes.
func New(size int64) *Disk { return &Disk{FS: vfs.NewMem(), size: size, files: map[string]*int64{}} }

// Fill takes all the free space, as another program might.
func (d *Disk) Fill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.foreign = d.size - d.used
}

// Clean gives back what Fill has taken.
func (d *Disk) Clean() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.foreign = 0
}

// Refusals counts the writes that have found the disk full.
func (d *Disk) Refusals() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.refusals
}

// GetDiskUsage implements vfs.FS.
func (d *Disk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	used := d.used + d.foreign
	return vfs.DiskUsage{TotalBytes: uint64(d.size), UsedBytes: uint64(used), AvailBytes: uint64(d.size - used)}, nil
}

// Create implements vfs.FS.
func (d *Disk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := d.FS.Create(name, category)
	if err != nil {
		return nil, err
	}
	return &file{File: f, disk: d, name: name, size: d.replace(name, "")}, nil
}

// ReuseForWrite implements vfs.FS.
func (d *Disk) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := d.FS.ReuseForWrite(old, name, category)
	if err != nil {
		return nil, err
	}
	return &file{File: f, disk: d, name: name, size: d.replace(name, old)}, nil
}

// Rename implements vfs.FS.
func (d *Disk) Rename(old, name string) error {
	err := d.FS.Rename(old, name)
	if err == nil {
		d.replace(name, old)
	}
	return err
}

// Remove implements vfs.FS.
func (d *Disk) Remove(name string) error {
	err := d.FS.Remove(name)
	if err == nil {
		d.replace(name, "")
	}
	return err
}

// replace frees the file called name, and gives that name to another or to an empty one.
func (d *Disk) replace(name, with string) (size *int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if gone := d.files[name]; gone != nil {
		d.used -= *gone
	}
	if size = d.files[with]; size == nil {
		size = new(int64)
	}
	delete(d.files, with)
	d.files[name] = size
	return size
}

type file struct {
	vfs.File
	disk   *Disk
	name   string
	size   *int64
	offset int64
}

// Write writes as much as fits, as a real disk does.
func (f *file) Write(p []byte) (int, error) {
	d := f.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	fits := min(int64(len(p)), *f.size-f.offset+d.size-d.used-d.foreign)
	n, err := f.File.Write(p[:fits])
	f.offset += int64(n)
	grown := max(f.offset-*f.size, 0)
	*f.size, d.used = *f.size+grown, d.used+grown
	if err == nil && n < len(p) {
		d.refusals++
		err = &fs.PathError{Op: "write", Path: f.name, Err: syscall.ENOSPC}
	}
	return n, err
}
