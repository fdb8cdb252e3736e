package disk

import (
	"bufio"
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// tableBuffer is large enough for several pages. With Pebble's own 4 KiB each takes
// two system calls, and those are much of a compaction's cost.
const tableBuffer = 128 << 10

// bufferedFile is a table that is being written, and that nothing reads until it is closed.
type bufferedFile struct {
	vfs.File
	buffer *bufio.Writer
}

func buffered(f vfs.File) bufferedFile { return bufferedFile{f, bufio.NewWriterSize(f, tableBuffer)} }

func (f bufferedFile) Write(p []byte) (int, error) { return f.buffer.Write(p) }

func (f bufferedFile) Sync() error     { return errors.Join(f.buffer.Flush(), f.File.Sync()) }
func (f bufferedFile) SyncData() error { return errors.Join(f.buffer.Flush(), f.File.SyncData()) }
func (f bufferedFile) Close() error    { return errors.Join(f.buffer.Flush(), f.File.Close()) }

func (f bufferedFile) SyncTo(length int64) (full bool, err error) {
	if err := f.buffer.Flush(); err != nil {
		return false, err
	}
	return f.File.SyncTo(length)
}
