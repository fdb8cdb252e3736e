package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/backup"
	"github.com/pushgrid/pushgrid/node/embedded"
)

// redis connects to a database of the grid.
func (s *shell) redis(db int) *redis.Client {
	c := redis.NewClient(&redis.Options{Addr: s.Nodes()[0].RESPAddr(), DB: db})
	s.Cleanup(func() { require.NoError(s, c.Close()) })
	return c
}

// fillWithEveryType writes small keys and ones of several parts, half of them with a TTL, and returns their names.
func (s *shell) fillWithEveryType(server redis.Cmdable, salt string) (keys []string) {
	_, err := server.Pipelined(s.ctx, func(p redis.Pipeliner) error {
		for variant, members := range []int{1, 3, 512, 2500} {
			key := func(kind string) string {
				keys = append(keys, fmt.Sprintf("%s}\xff:%d", kind, members))
				return keys[len(keys)-1]
			}
			first, word := len(keys), func(i int) string { return fmt.Sprint([]string{salt, "\xfe\x00", ""}[i%3], i) }
			var elements, fields []any
			var scored []redis.Z
			stream := key("stream")
			for i := range members {
				elements, fields = append(elements, word(i%700)), append(fields, word(i), strings.Repeat(salt, i%5))
				scored = append(scored, redis.Z{Member: word(i), Score: []float64{float64(i) / 3, math.Inf(-1), 1e300, -5e-324, math.Inf(1)}[i%5]})
				p.XAdd(s.ctx, &redis.XAddArgs{Stream: stream, ID: fmt.Sprint(i/2+1, "-", i%2), Values: []string{"f", word(i), "f", ""}})
			}
			p.XDel(s.ctx, stream, fmt.Sprint((members-1)/2+1, "-", (members-1)%2)) // That empties the smallest.
			p.Set(s.ctx, key("string"), strings.Repeat(word(variant), members), 0)
			p.RPush(s.ctx, key("list"), elements...)
			p.SAdd(s.ctx, key("set"), elements...)
			p.HSet(s.ctx, key("hash"), fields...)
			p.ZAdd(s.ctx, key("zset"), scored...)
			for i := first + variant%2; i < len(keys); i += 2 {
				p.Expire(s.ctx, keys[i], time.Duration(i+1)*time.Hour)
			}
		}
		keys = append(keys, "heavy")
		return p.RPush(s.ctx, "heavy", strings.Repeat(salt, 1<<20), "", strings.Repeat("w", 1<<20)).Err()
	})
	require.NoError(s, err)
	return keys
}

// dump describes keys by the commands that read each whole, which import and export do not use.
func (s *shell) dump(server redis.Cmdable, keys []string) (contents map[string]string, deadlines []float64) {
	contents = map[string]string{}
	for _, key := range keys {
		var read interface{ Err() error }
		kind := server.Type(s.ctx, key).Val()
		switch kind {
		case "string":
			cmd := server.Get(s.ctx, key)
			read, contents[key] = cmd, cmd.Val()
		case "list":
			cmd := server.LRange(s.ctx, key, 0, -1)
			read, contents[key] = cmd, fmt.Sprintf("%q", cmd.Val())
		case "set":
			cmd := server.SMembers(s.ctx, key)
			read, contents[key] = cmd, fmt.Sprintf("%q", slices.Sorted(slices.Values(cmd.Val())))
		case "hash":
			cmd := server.HGetAll(s.ctx, key)
			read, contents[key] = cmd, fmt.Sprintf("%q", cmd.Val())
		case "zset":
			cmd := server.ZRangeWithScores(s.ctx, key, 0, -1)
			read, contents[key] = cmd, fmt.Sprintf("%#v", cmd.Val())
		default:
			info, err := server.XInfoStream(s.ctx, key).Result()
			require.NoError(s, err, key)
			cmd := redis.NewCmd(s.ctx, "xrange", key, "-", "+") // Its own method would merge equal fields.
			require.NoError(s, server.(redis.UniversalClient).Process(s.ctx, cmd))
			read, contents[key] = cmd, fmt.Sprintf("%s %s %d %q", info.LastGeneratedID, info.MaxDeletedEntryID, info.EntriesAdded, cmd.Val())
		}
		require.NoError(s, read.Err(), key)
		contents[key] += " " + kind
		deadlines = append(deadlines, server.PExpireTime(s.ctx, key).Val().Seconds())
	}
	return contents, deadlines
}

func TestAClusterOfEveryTypeIsImportedExportedAndImportedAgain(t *testing.T) {
	t.Parallel()
	first, second := newShell(t, embedded.Config{Nodes: 2}), newShell(t, embedded.Config{Nodes: 1})
	nodes, databases := first.startCluster()
	var keys []string
	for db, cluster := range databases {
		keys = first.fillWithEveryType(cluster, fmt.Sprint("é", db))
	}
	imported := jsonOf[backup.Report](first, "import", "redis://:pw@"+nodes[0].Options().Addr)
	require.EqualValues(t, 2*len(keys), imported.Entries)
	require.Empty(t, imported.Skipped)

	path := filepath.Join(t.TempDir(), "grid.jsonl.gz")
	require.Equal(t, imported.Entries, jsonOf[backup.Totals](first, "export", path).Entries)
	for _, key := range keys { // Import replaces, and does not merge.
		require.NoError(t, second.redis(1).HSet(second.ctx, key, "stale", "field").Err())
	}
	second.ok("import", path)

	for db, cluster := range databases {
		want, wantDeadlines := first.dump(cluster, keys)
		got, deadlines := first.dump(first.redis(db), keys)
		again, deadlinesAgain := second.dump(second.redis(db), keys)
		for _, key := range keys {
			require.True(t, want[key] == got[key] && got[key] == again[key], "%q in database %d:\n%.300s\n%.300s\n%.300s", key, db, want[key], got[key], again[key])
		}
		require.InDeltaSlice(t, wantDeadlines, deadlines, 10, "they are carried as time left")
		require.Equal(t, deadlines, deadlinesAgain)
		require.Equal(t, fmt.Sprintln(len(keys)), second.ok("count", "--db", fmt.Sprint(db)), "no draft is left")
	}

	// A grid is a source like any other, and what exists can be kept.
	require.NoError(t, second.redis(0).Del(second.ctx, keys[0], keys[len(keys)-2]).Err())
	require.NoError(t, second.redis(0).Set(second.ctx, keys[len(keys)-3], "mine", 0).Err())
	kept := jsonOf[backup.Report](second, "import", "redis://"+first.Nodes()[0].RESPAddr()+"/0", "--keep-existing")
	require.EqualValues(t, 2, kept.Entries)
	require.EqualValues(t, len(keys)-2, kept.Skipped["already in the grid"])
	require.Equal(t, "mine", second.ok("get", keys[len(keys)-3]))
	require.Equal(t, fmt.Sprintln(len(keys)), second.ok("count"))
}

// withModuleTypes returns the address of a proxy through which a server's sets have a module's type.
func withModuleTypes(t *testing.T, address string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(to, from net.Conn) {
		defer to.Close()
		for lines := bufio.NewReader(from); ; {
			line, err := lines.ReadString('\n')
			if line == "+set\r\n" {
				line = "+MOD\r\n"
			}
			if _, failure := io.WriteString(to, line); err != nil || failure != nil {
				return
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", address); err == nil {
				go relay(server, client)
				go relay(client, server)
			}
		}
	}()
	return listener.Addr().String()
}

func TestImportNamesWhatAGridCannotHold(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1})
	valkey := s.startValkey()
	_, err := valkey.Pipelined(s.ctx, func(p redis.Pipeliner) error {
		p.SAdd(s.ctx, "document", "m")
		p.XGroupCreateMkStream(s.ctx, "events", "workers", "$")
		for i := range 5000 {
			p.HSet(s.ctx, "tokens", i, "v")
		}
		return p.HExpire(s.ctx, "tokens", time.Hour, "17").Err()
	})
	require.NoError(t, err)
	out, _ := s.pipe(nil, exitCondition, "import", "redis://:pw@"+withModuleTypes(t, valkey.Options().Addr))
	require.Contains(t, out, "Skipped 1 key: of type MOD, such as document.")
	require.Contains(t, out, "Left out the consumer groups of 1 key, such as events.")
	require.Contains(t, out, "Skipped 1 key: a hash with TTLs on fields, such as tokens.")
	require.Equal(t, "events\n", s.ok("scan"))
	require.Equal(t, "0-0", s.redis(0).XInfoStream(s.ctx, "events").Val().LastGeneratedID)
}

// partsOf returns the first parts of a list, each heavy enough to be written before the next is read.
func partsOf(key string, from, to int) io.Reader {
	var lines bytes.Buffer
	for part := from; part <= to; part++ {
		fmt.Fprintf(&lines, `{"key":%q,"type":"list","part":%d,"more":true,"members":[%q]}`+"\n", key, part, strings.Repeat("x", 8<<20))
	}
	return &lines
}

// pause is a place in a stream at which something is done.
type pause func()

func (p pause) Read([]byte) (int, error) { p(); return 0, io.EOF }

func TestAFailedImportLeavesTheOldCollection(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1})
	grid := s.redis(0)
	require.NoError(t, grid.RPush(s.ctx, "jobs", "old").Err())
	awaitDraft := func() (key string) {
		for s.ctx.Err() == nil {
			if drafts := grid.Keys(s.ctx, "pushgrid-import:*").Val(); len(drafts) > 0 {
				return drafts[0]
			}
			time.Sleep(5 * time.Millisecond)
		}
		return ""
	}
	requireUntouched := func() {
		require.Equal(t, "jobs\n", s.ok("scan"))
		require.Equal(t, []string{"old"}, grid.LRange(s.ctx, "jobs", 0, -1).Val())
	}

	var life time.Duration
	broken := io.MultiReader(partsOf("jobs", 1, 1), pause(func() { life = grid.TTL(s.ctx, awaitDraft()).Val() }), iotest.ErrReader(errors.New("broken pipe")))
	s.pipe(broken, exitFailed, "import", "-")
	require.Positive(t, life, "a killed import leaves nothing for good")
	requireUntouched()

	last := strings.NewReader(`{"key":"jobs","type":"list","part":2,"members":["last"]}`)
	_, errs := s.pipe(io.MultiReader(partsOf("jobs", 1, 1), pause(func() { grid.Del(s.ctx, awaitDraft()) }), last), exitFailed, "import", "-")
	require.Contains(t, errs, `write key "jobs": the parts written so far were evicted`)
	requireUntouched()
}

// meddler is an export's output that changes the grid when the first bytes come.
type meddler struct {
	bytes.Buffer
	meddle func()
}

func (m *meddler) Write(p []byte) (int, error) {
	if m.Len() == 0 {
		m.meddle()
	}
	return m.Buffer.Write(p)
}

func TestExportOfACollectionThatGoesMeanwhile(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1})
	grid := s.redis(0)
	members := make([]any, 2000)
	for i := range members {
		members[i] = fmt.Sprint(i, strings.Repeat("m", 1000))
	}
	for want, change := range map[string][]any{"": {"del", "big"}, "big\n": {"set", "big", "a string now"}} {
		require.NoError(t, errors.Join(grid.Del(s.ctx, "big").Err(), grid.SAdd(s.ctx, "big", members...).Err()))
		out := &meddler{meddle: func() { require.NoError(t, grid.Do(s.ctx, change...).Err()) }}
		require.Equal(t, exitDone, Run(s.ctx, "", []string{"--nats", s.URL(), "export"}, Streams{Out: out, Err: os.Stderr}))
		require.Contains(t, out.String(), `"abandoned":true`)

		require.NoError(t, grid.Del(s.ctx, "big").Err())
		s.pipe(&out.Buffer, exitDone, "import", "-")
		require.Equal(t, want, s.ok("scan"))
		if want != "" {
			require.Equal(t, "a string now", s.ok("get", "big"))
		}
	}
}
