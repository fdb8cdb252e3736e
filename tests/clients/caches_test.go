package clients

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/outside"
)

func TestCachesAreAtomicThroughAJoinAndAKill(t *testing.T) {
	t.Parallel()
	g := startGrid(t)
	g.killsLeaver = true
	joinAndLeave(t, g, map[string]opener{
		"django":   caching(pythonCache("django", "")),
		"django-1": caching(pythonCache("django", "/1")),
		"redis-py": caching(pythonCache("pipeline", "")),
		"keyv":     caching(keyv),
	})
}

// pythonCache runs the Python that lies beside django-admin, and so has Django.
func pythonCache(library, database string) func(*testing.T, *grid, string) shell {
	return func(t *testing.T, g *grid, addr string) shell {
		admin, err := filepath.EvalSymlinks(outside.Program(t, "django-admin"))
		require.NoError(t, err)
		return startShell(t, g, filepath.Join(filepath.Dir(admin), "python3"), "caches.py", library, addr+database)
	}
}

func keyv(t *testing.T, g *grid, addr string) shell {
	if _, err := os.Stat("node_modules/@keyv/redis"); err != nil {
		outside.Missing(t, err)
	}
	return startShell(t, g, "node", "caches.js", addr)
}

// cacheKeys is how many keys, of about as many slots, a cache is given at once.
const cacheKeys = 6

// caching stores a group of keys in each round, and deletes an older group in every other.
// Meanwhile a reader at another node must find all of the new group, or none.
func caching(open func(*testing.T, *grid, string) shell) opener {
	return func(t *testing.T, g *grid) client {
		writer, reader := open(t, g, g.home.RESP), open(t, g, g.other.RESP)
		ask := func(s shell, round int, words ...string) (string, error) {
			for i := range cacheKeys {
				words = append(words, fmt.Sprintf("%s:%d:%d", t.Name(), round, i))
			}
			return s.ask(words...)
		}
		all := func(value string) string { return strings.Join(slices.Repeat([]string{value}, cacheKeys), " ") }
		check := func(round int, value string) error {
			got, err := ask(reader, round, "get")
			return expect(fmt.Sprint("the keys of round ", round), all(value), got, err)
		}
		return client{
			rounds: 20, pause: 5 * time.Millisecond,
			write: func(round int) error {
				value := fmt.Sprint("v", round)
				stored := make(chan error)
				go func() {
					reply, err := ask(writer, round, "put", value)
					stored <- expect("put", "OK", reply, err)
				}()
				during, err := ask(reader, round, "get")
				if during != all("-") {
					err = expect("a read during the write", all(value), during, err)
				}
				if err = errors.Join(err, <-stored, check(round, value)); err != nil || round%2 == 0 {
					return err
				}
				reply, err := ask(writer, round-1, "delete")
				return errors.Join(expect("delete", "OK", reply, err), check(round-1, "-"))
			},
			readBack: func(rounds int) (err error) {
				for round := 1; round < rounds && err == nil; round += 2 {
					err = errors.Join(check(round-1, "-"), check(round, fmt.Sprint("v", round)))
				}
				return err
			},
		}
	}
}
