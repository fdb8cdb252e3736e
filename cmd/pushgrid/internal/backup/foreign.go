package backup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

const (
	// throughValkey is how to import a file that only a server can read.
	throughValkey = "which import does not read. Copy it into an empty directory, run `%s --bind 127.0.0.1 --port 6390 --save '' %s` there, " +
		"and once that has loaded it, `pushgrid import redis://127.0.0.1:6390`"
	eitherServer = "valkey-server"

	// The files of Redis 7.4 and later have a version that Valkey refuses.
	newRedisRDB = `^REDIS(001[2-9]|00[2-9]\d)`
)

var errAppendOnlyDirectory = fmt.Errorf("the data is in an append-only directory of Redis or Valkey, "+throughValkey,
	eitherServer, "--appendonly yes --appenddirname DIRECTORY")

// foreignFiles are those that people take for exports, by their first line.
var foreignFiles = []struct {
	start  *regexp.Regexp
	advice error
}{
	{regexp.MustCompile(newRedisRDB), fmt.Errorf("this is an RDB file of Redis 7.4 or later, "+throughValkey, "redis-server", "--dbfilename FILE")},
	{regexp.MustCompile(`^(REDIS|VALKEY)\d{3}`), fmt.Errorf("this is an RDB file, "+throughValkey, eitherServer, "--dbfilename FILE")},
	{regexp.MustCompile(`^(\*\d+|#TS:\d+)$`), fmt.Errorf("this is an append-only file of Redis commands, "+throughValkey+
		". If it has a manifest beside it, give import their directory to see how to load them all", eitherServer, "--appendonly yes --appendfilename FILE")},
	{regexp.MustCompile(`^file .+ seq \d+ type [bhi]`), errAppendOnlyDirectory},
	{regexp.MustCompile(`^\x1f\x{fffd}\x08`), errors.New("this is gzip: give it a name that ends in .gz, or pipe it through gunzip")},
}

// notJSON explains a line that does not start an object.
func notJSON(line []byte) error {
	for _, file := range foreignFiles {
		if file.start.Match(line[:min(len(line), 300)]) {
			return file.advice
		}
	}
	return fmt.Errorf(`%.30q does not start a JSON object such as {"key":"a","value":"b"}; the file must be JSON Lines`, line)
}

// Open opens a file to import, and explains a directory.
func Open(path string) (*os.File, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return os.Open(path)
	}
	inside, _ := os.ReadDir(path) // It only decides between two errors.
	for _, file := range inside {
		if filepath.Ext(file.Name()) == ".manifest" {
			return nil, errAppendOnlyDirectory
		}
	}
	return nil, fmt.Errorf("%s is a directory: name a file in it", path)
}
