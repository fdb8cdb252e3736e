package paged

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/disk"
)

func notesOf(c store.Copy) map[uint64]string {
	notes := map[uint64]string{}
	c.Notes(func(id uint64, note []byte) { notes[id] = string(note) })
	return notes
}

func TestAStoreComesBack(t *testing.T) {
	fs := vfs.NewMem()
	s := onDisk(t, fs, mib)
	require.Nil(t, s.SavedState())
	require.Nil(t, s.Commit())
	kept, cleared, dropped, incomplete := labelled(s, 9), labelled(s, 9), labelled(s, 1), s.Create(2)
	fill(t, s, 4000, 100, kept, cleared, dropped, incomplete)
	kept.SetNote(5, []byte("removed"))
	kept.SetNote(1<<64-1, []byte{})
	commit(t, s)
	kept.SetNote(5, nil)
	cleared.Clear()
	dropped.Drop()
	s.SaveState([]byte("state"), 1)
	require.Positive(t, s.Backlog())
	commit(t, s)
	require.Zero(t, s.Backlog())
	want := contents(t, kept)
	kept.Put(kv.Entry{Key: []byte("uncommitted")})
	require.NoError(t, s.Close())

	back := onDisk(t, fs, mib)
	require.Equal(t, s.ID(), back.ID())
	require.Equal(t, "state", string(back.SavedState()))
	require.Zero(t, back.cache.residents, "opening reads no page")
	require.Len(t, back.journal.db.Copies(), 2, "nothing is left of the others")
	copies := back.Recovered()
	require.Len(t, copies, 2)
	require.Equal(t, 9, copies[0].Segment())
	requireSame(t, want, contents(t, copies[0]))
	require.Equal(t, map[uint64]string{store.Label: "complete", 1<<64 - 1: ""}, notesOf(copies[0]))
	require.Zero(t, copies[1].Len())
	require.Equal(t, map[uint64]string{store.Label: "complete"}, notesOf(copies[1]))
	require.Empty(t, contents(t, back.Create(9)))
	audit(t, back)
}

const reservePattern = "PUSHGRID-RESERVE-*"

// withoutReserve lists a directory, but for the files that an open store adds by itself.
func withoutReserve(dir string) []os.DirEntry {
	files, _ := os.ReadDir(dir)
	return slices.DeleteFunc(files, func(f os.DirEntry) bool {
		matches, _ := filepath.Match(reservePattern, f.Name())
		return matches
	})
}

func TestUnfitDirectoriesAreRefused(t *testing.T) {
	refused := func(dir, cause string) {
		t.Helper()
		before := withoutReserve(dir)
		_, err := Open(Config{MaxMemory: mib, Dir: dir})
		require.ErrorContains(t, err, dir)
		require.ErrorContains(t, err, cause)
		require.Equal(t, before, withoutReserve(dir))
	}
	with := func(name string) string {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		return dir
	}
	refused(with("thesis.tex"), "not a Pushgrid store")
	refused(filepath.Join(with("file"), "file"), "not a directory")
	refused(with(fmt.Sprint("PUSHGRID-FORMAT-", disk.Format+1)), fmt.Sprint("has format ", disk.Format+1))

	config := Config{MaxMemory: mib, Dir: filepath.Join(t.TempDir(), "new", "store")}
	s := start(t, config, vfs.Default, false)
	refused(config.Dir, "locked by another node")
	require.NoError(t, s.Close())

	s, err := Open(config)
	require.NoError(t, err)
	err = s.Bind(uuid.New(), false)
	require.ErrorContains(t, err, config.Dir)
	require.ErrorContains(t, err, "belongs to grid "+testGrid.String())
	require.NoError(t, s.Close())
}

// history runs numbered commits and remembers what each left behind.
type history struct {
	*workload
	store *Store
	copy  store.Copy
	after []model
}

func newHistory(t *testing.T, s *Store, seed uint64) *history {
	h := &history{workload: newWorkload(seed), store: s, copy: labelled(s, 0), after: []model{{}}}
	require.NoError(t, h.cut()())
	return h
}

func (h *history) cut() func() error {
	number := strconv.AppendInt(nil, int64(len(h.after)-1), 10)
	h.copy.SetNote(1, number)
	h.store.SaveState(number, 1)
	return h.store.Commit()
}

func (h *history) next() func() error {
	m := maps.Clone(h.after[len(h.after)-1])
	if h.IntN(30) == 0 {
		h.copy.Clear()
		clear(m)
	}
	for range 1 + h.IntN(200) {
		h.change(h.copy, m)
	}
	h.after = append(h.after, m)
	return h.cut()
}

// requirePrefix checks that fs has exactly the commits up to some number, and
// that this is at least acknowledged.
func (h *history) requirePrefix(t *testing.T, fs vfs.FS, acknowledged int) {
	s := onDisk(t, fs, mib)
	number, err := strconv.Atoi(string(s.SavedState()))
	require.NoError(t, err)
	require.GreaterOrEqual(t, number, acknowledged)
	c := s.Recovered()[0]
	require.Equal(t, string(s.SavedState()), notesOf(c)[1])
	requireSame(t, h.after[number], contents(t, c))
	audit(t, s)
	require.NoError(t, s.Close())
}

// withFaults is errorfs, which by itself spares the logs that Pebble reuses.
func withFaults(fs vfs.FS, faults errorfs.Injector) vfs.FS { return faultyFS{errorfs.Wrap(fs, faults)} }

type faultyFS struct{ vfs.FS }

func (fs faultyFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := fs.Rename(old, name); err != nil {
		return nil, err
	}
	return fs.OpenReadWrite(name, category)
}

func TestACrashKeepsAPrefixOfCommits(t *testing.T) {
	fs := vfs.NewCrashableMem()
	// The crash comes in the middle of a commit: as the disk is asked to sync.
	var armed atomic.Bool
	crashed := make(chan *vfs.MemFS, 1)
	random := rand.New(rand.NewPCG(3, 3))
	h := newHistory(t, onDisk(t, withFaults(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData && armed.CompareAndSwap(true, false) {
			crashed <- fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: random})
		}
		return nil
	})), mib), 3)
	for number := 1; number <= 80; number++ {
		sync, crashes := h.next(), number%4 == 0
		armed.Store(crashes)
		require.NoError(t, sync())
		if crashes {
			require.False(t, armed.Load(), "the commit was not synced")
			h.requirePrefix(t, <-crashed, number-1)
		}
	}
	h.requirePrefix(t, fs.CrashClone(vfs.CrashCloneCfg{}), 80)
}

func TestAFailingDiskLosesNothing(t *testing.T) {
	type fault struct {
		kind errorfs.OpKind
		file string
	}
	for name, fault := range map[string]fault{
		"create log":     {errorfs.OpCreate, "*.log"},
		"write log":      {errorfs.OpFileWrite, "*.log"},
		"sync log":       {errorfs.OpFileSyncData, "*.log"},
		"create table":   {errorfs.OpCreate, "*.sst"},
		"write table":    {errorfs.OpFileWrite, "*.sst"},
		"open table":     {errorfs.OpOpen, "*.sst"},
		"read table":     {errorfs.OpFileReadAt, "*.sst"},
		"write manifest": {errorfs.OpFileWrite, "MANIFEST-*"},
		"sync directory": {errorfs.OpFileSync, filepath.Base(testDir)},
	} {
		t.Run(name, func(t *testing.T) {
			fs := vfs.NewMem()
			failing := &errorfs.Toggle{Injector: errorfs.InjectorFunc(func(op errorfs.Op) error {
				if match, _ := filepath.Match(fault.file, filepath.Base(op.Path)); match && op.Kind == fault.kind {
					return syscall.EIO
				}
				return nil
			})}
			s := onDisk(t, withFaults(fs, failing), mib)
			h := newHistory(t, s, 4)
			failing.On()
			acknowledged := 0
			for h.next()() == nil {
				acknowledged++
				require.Less(t, acknowledged, 1000, "the fault never struck")
			}
			require.ErrorIs(t, s.Err(), syscall.EIO)
			require.ErrorContains(t, s.Err(), testDir)
			for range 3 {
				require.ErrorIs(t, h.next()(), syscall.EIO)
			}
			require.ErrorIs(t, s.Close(), syscall.EIO)
			h.requirePrefix(t, fs, acknowledged)
		})
	}
}

func TestADiskThatFailsWhileOpeningCanBeTriedAgain(t *testing.T) {
	for healthy := int64(0); ; healthy++ {
		fs := vfs.NewMem()
		var writes atomic.Int64
		s, err := Open(Config{MaxMemory: mib, Dir: testDir, FS: withFaults(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && writes.Add(1) > healthy {
				return &os.PathError{Op: "write", Path: op.Path, Err: syscall.EIO}
			}
			return nil
		}))})
		if err == nil {
			require.ErrorIs(t, s.Close(), syscall.EIO)
			return
		}
		require.ErrorIs(t, err, syscall.EIO)
		require.NoError(t, onDisk(t, fs, mib).Close())
	}
}

func TestDataMayBeFarLargerThanMemory(t *testing.T) {
	needsReadCounts(t)
	const memory, entries, valueSize, hot = 4 * mib, 40_000, 1000, 30
	from, s := inMemory(t), onDisk(t, vfs.NewMem(), memory)
	source, c := from.Create(0), s.Create(0)
	fill(t, from, entries, valueSize, source)
	var chunk []byte
	for cursor := kv.Position(0); cursor < kv.End; keepUp(t, s) {
		chunk, cursor = source.Export(chunk[:0], cursor, 64*kib)
		require.NoError(t, receive(c, chunk))
		require.Less(t, s.Used(), int64(memory*11/10))
	}
	commit(t, s)
	require.Positive(t, s.Room())

	cachedHot := func() (count int) {
		for i := range hot {
			f, _ := c.(*segmentCopy).table.find(c.Position(kv.MainSpace, keyOf(i)))
			if _, ok := s.cache.pages.GetTTL(f.id); ok {
				count++
			}
		}
		return count
	}
	for i := range 6000 { // Two reads in three are of hot keys.
		if i%3 > 0 {
			i = i / 3 % hot
		}
		e, _ := c.Get(kv.MainSpace, keyOf(i))
		require.Len(t, e.Value, valueSize)
		runtime.Gosched() // Ristretto discards reads that its policy has no time for.
		require.Less(t, s.Used(), int64(memory*11/10))
	}
	s.cache.insertQueued()
	before := cachedHot()
	require.Greater(t, before, hot*8/10)

	back := from.Create(0)
	push(t, c, back, from, nil)
	require.Equal(t, source.Bytes(), back.Bytes())
	require.Len(t, contents(t, c), entries)
	s.cache.insertQueued()
	require.Equal(t, before, cachedHot())
}

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of a new format")

// fixture is what the stores in testdata hold. The last changes are patches.
func fixture(format int, put func(kv.Entry), commit func()) {
	for i := range 200 {
		put(kv.Entry{Key: keyOf(i), Value: fmt.Appendf(nil, "%050d", i), Version: uint64(i), Deadline: int64(i % 3 * i)})
	}
	put(kv.Entry{Key: []byte("block"), Value: make([]byte, 3000), Version: 1 << 40})
	if format >= 2 {
		put(kv.Entry{Key: keyOf(1), Value: []byte("hash"), Version: 202, Deadline: 7, Traits: kv.Traits{Space: 15, Type: kv.Hash}})
		put(kv.Entry{Key: keyOf(1), Value: make([]byte, 2000), Version: 203, Traits: kv.Traits{Space: kv.FirstHidden}})
	}
	commit()
	put(kv.Entry{Key: keyOf(7), Value: []byte("patched"), Version: 201})
	commit()
}

func TestEveryFormatIsStillRead(t *testing.T) {
	dirOf := func(format int) string { return fmt.Sprint("testdata/format-", format) }
	if *writeFixture {
		require.NoDirExists(t, dirOf(disk.Format))
		s := start(t, Config{MaxMemory: mib, Dir: dirOf(disk.Format)}, vfs.Default, false)
		s.SaveState([]byte("state"), disk.Format)
		fixture(disk.Format, labelled(s, 42).Put, func() { commit(t, s) })
		require.NoError(t, s.Close())
		reserve, _ := filepath.Glob(filepath.Join(dirOf(disk.Format), reservePattern))
		for _, file := range reserve {
			require.NoError(t, os.Remove(file))
		}
	}
	for format := 1; format <= disk.Format; format++ {
		want := entriesByName{}
		fixture(format, want.put, func() {})
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(dirOf(format))))
		s := start(t, Config{MaxMemory: mib, Dir: dir}, vfs.Default, false)
		require.Equal(t, "state", string(s.SavedState()))
		require.Len(t, s.Recovered(), 1)
		c := s.Recovered()[0]
		require.Equal(t, 42, c.Segment())
		want.require(t, c)
		audit(t, s)
	}
}

func TestTheDirectoryTakesTheFormatOfTheStateBeforeTheStateItself(t *testing.T) {
	fs := vfs.NewCrashableMem()
	markers := func(fs vfs.FS) []string {
		names, err := fs.List(testDir)
		require.NoError(t, err)
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "PUSHGRID-FORMAT-") })
	}
	atSync := make(chan []string, 1)
	var armed atomic.Bool
	s := onDisk(t, withFaults(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileWrite && strings.HasSuffix(op.Path, ".log") && armed.CompareAndSwap(true, false) {
			atSync <- markers(fs.CrashClone(vfs.CrashCloneCfg{}))
		}
		return nil
	})), mib)
	s.SaveState([]byte("old"), 1)
	commit(t, s)
	require.Equal(t, []string{"PUSHGRID-FORMAT-1"}, markers(fs), "release 0.1.0 can still open it")
	armed.Store(true)
	s.SaveState([]byte("new"), 2)
	commit(t, s)
	require.Contains(t, <-atSync, "PUSHGRID-FORMAT-2")
}
