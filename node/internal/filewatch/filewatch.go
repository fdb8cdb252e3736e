// Package filewatch notices when files change.
//
// It polls. The system's notices name a file or a directory, and so miss a change behind a
// symbolic link, which is how Kubernetes replaces secrets, or on a network file system.
package filewatch

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"time"
)

const interval = 500 * time.Millisecond

// Watcher follows some files.
type Watcher struct {
	paths []string
	// known is how they were when last read.
	known []fs.FileInfo
}

// New notes how the files are now, and so comes before they are first read. It leaves out
// empty paths, and pipes and the like, which can be read only once.
func New(paths ...string) *Watcher {
	w := &Watcher{paths: slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	})}
	w.known = w.look()
	return w
}

// Run calls changed after each change, until ctx ends. It first waits for all the files to
// hold still, since a certificate and its key are not replaced in one step.
func (w *Watcher) Run(ctx context.Context, changed func()) {
	for last := w.known; len(w.paths) > 0; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		now := w.look()
		if slices.EqualFunc(now, last, same) && !slices.EqualFunc(now, w.known, same) {
			w.known = now
			changed()
		}
		last = now
	}
}

// look has nil for a file that is not to be found.
func (w *Watcher) look() []fs.FileInfo {
	infos := make([]fs.FileInfo, len(w.paths))
	for i, path := range w.paths {
		infos[i], _ = os.Stat(path) // Whoever reads it is told why.
	}
	return infos
}

func same(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}
