package redis

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
)

// maxSpilled bounds the files of all of a listener's backlogs together.
const maxSpilled = 4 << 30

var errSpillFull = errors.New("the backlogs of all clients have reached 4 GiB")

// spills is what the files of a listener's backlogs share.
type spills struct {
	// turn is held while one is used. Each call on a file takes a thread, and many
	// at once would crowd out the node's other work.
	turn  sync.Mutex
	bytes atomic.Int64
}

// backlog is what a client has sent while it was not reading its replies.
//
// It cannot wait for memory: many such clients would each hold a part of what they
// need, and none would ever start to read. So what the budget cannot spare goes to
// a temporary file.
type backlog struct {
	account *budget.Account
	// memory comes before spill.
	memory net.Buffers
	spill  *spill
	spills *spills
	size   int
}

// add appends p, which it may overwrite. It keeps the bytes even if it fails, but
// should then be given no more.
func (b *backlog) add(p []byte) (err error) {
	b.size += len(p)
	if b.spill == nil && b.account.TakeIfSpare(len(p)) {
		b.memory = append(b.memory, slices.Clone(p))
		return nil
	}
	if b.spill == nil {
		b.spill = newSpill(b.spills)
	}
	return b.spill.add(p)
}

// failed reports whether add has failed since the backlog was last empty.
func (b *backlog) failed() bool { return b.spill != nil && b.spill.err != nil }

// Read takes from the front of a backlog that is not empty.
func (b *backlog) Read(p []byte) (n int, err error) {
	if len(b.memory) > 0 {
		n, _ = b.memory.Read(p) // its only error marks its own end
		b.account.Give(n)
	} else {
		n, err = b.spill.Read(p)
	}
	if b.size -= n; b.size == 0 {
		b.clear()
	}
	return n, err
}

func (b *backlog) clear() {
	if b.spill != nil {
		b.spill.close()
	}
	b.account.GiveAll()
	b.memory, b.spill, b.size = nil, nil, 0
}

// spill is a queue of bytes in a file that has no name. They are encrypted under a
// key that is kept nowhere, so that a node without a store leaves no data on a disk.
type spill struct {
	file          *os.File
	seal, open    cipher.Stream
	written, read int64
	all           *spills
	// tail is the last bytes, still encrypted, if err kept them from the file.
	tail []byte
	err  error
}

func newSpill(all *spills) *spill {
	var key, iv [aes.BlockSize]byte
	_, _ = rand.Read(key[:])          // It never fails.
	block, _ := aes.NewCipher(key[:]) // It fails only on a key of the wrong size.
	s := &spill{seal: cipher.NewCTR(block, iv[:]), open: cipher.NewCTR(block, iv[:]), all: all}
	if s.file, s.err = os.CreateTemp("", "pushgrid-backlog-"); s.err == nil {
		s.err = os.Remove(s.file.Name())
	}
	return s
}

// add overwrites p.
func (s *spill) add(p []byte) error {
	s.all.turn.Lock()
	defer s.all.turn.Unlock()
	if s.seal.XORKeyStream(p, p); s.err == nil && s.all.bytes.Load() >= maxSpilled {
		s.err = errSpillFull
	}
	if s.err == nil {
		var n int
		n, s.err = s.file.Write(p)
		s.written, p = s.written+int64(n), p[n:]
		s.all.bytes.Add(int64(n))
	}
	s.tail = append(s.tail, p...)
	return s.err
}

func (s *spill) Read(p []byte) (n int, err error) {
	s.all.turn.Lock()
	defer s.all.turn.Unlock()
	if s.read < s.written {
		n, err = io.NewSectionReader(s.file, s.read, s.written-s.read).Read(p)
		s.read += int64(n)
	} else {
		n = copy(p, s.tail)
		s.tail = s.tail[n:]
	}
	s.open.XORKeyStream(p[:n], p[:n])
	return n, err
}

func (s *spill) close() {
	s.all.turn.Lock()
	defer s.all.turn.Unlock()
	if s.all.bytes.Add(-s.written); s.file != nil {
		_ = s.file.Close() // Nothing in it is wanted.
	}
}
