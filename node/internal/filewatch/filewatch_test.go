package filewatch

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEachChangeIsToldOnceWhenTheFilesHoldStill(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	write := func(name, text string) { require.NoError(t, os.WriteFile(in(name), []byte(text), 0o600)) }
	write("cert", "1")
	write("key.1", "1")
	write("key.2", "2")
	require.NoError(t, os.Symlink("key.1", in("key")))

	synctest.Test(t, func(t *testing.T) {
		var changes atomic.Int32
		w := New(in("cert"), "", in("key"), os.DevNull)
		require.Len(t, w.paths, 2)
		after := func(intervals int) int32 {
			time.Sleep(time.Duration(intervals) * interval)
			synctest.Wait()
			return changes.Swap(0)
		}
		write("cert", "before Run")
		go w.Run(t.Context(), func() { changes.Add(1) })
		require.EqualValues(t, 1, after(10))
		require.Zero(t, after(10))

		write("cert", "first of a pair")
		require.Zero(t, after(1))
		require.NoError(t, os.Symlink("key.2", in("new")))
		require.NoError(t, os.Rename(in("new"), in("key")))
		require.Zero(t, after(1))
		require.EqualValues(t, 1, after(1))

		require.NoError(t, os.Remove(in("cert")))
		require.EqualValues(t, 1, after(10))
		write("cert", "back")
		require.EqualValues(t, 1, after(10))
	})
}
