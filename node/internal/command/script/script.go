// Package script runs the Lua scripts of Redis within a call, a command at a time.
//
// A run has no effect beyond its call's outcome, and depends on nothing but its operation,
// the entries and the call's time. So it may be thrown away and made again, as it is when
// a key is not at hand. Package service has the side of the front ends.
package script

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
)

// The limits of a script.
const (
	MaxSize = 256 << 10
	// MaxMemory bounds all that one run allocates, its reply included.
	MaxMemory = 128 << 20
	// maxCompileSteps comes to about a second.
	maxCompileSteps = 40 << 20
)

const chunkName = "user_script"

// SHA names a script by its body.
type SHA [sha1.Size]byte

// Sum returns the name of a body.
func Sum(body []byte) SHA { return sha1.Sum(body) }

// ParseSHA undoes String, in either case.
func ParseSHA(text []byte) (sha SHA, ok bool) {
	if len(text) != hex.EncodedLen(len(sha)) {
		return sha, false
	}
	_, err := hex.Decode(sha[:], text)
	return sha, err == nil
}

func (sha SHA) String() string { return hex.EncodeToString(sha[:]) }

// Script is a compiled script. It never changes.
type Script struct {
	SHA  SHA
	Body []byte
	// Declared says that it begins with "#!lua", and so has said whether it writes.
	Declared            bool
	NoWrites, NoCluster bool

	chunk *sandbox.Chunk
}

// Compile returns the script with a copy of this body, or a command.Refusal.
func Compile(body []byte) (*Script, error) {
	if len(body) > MaxSize {
		return nil, command.Refusal("ERR the script is larger than 256 KiB")
	}
	s, err := compile(body, maxCompileSteps)
	if errors.Is(err, sandbox.ErrSteps) {
		return nil, command.Refusal("ERR Error compiling script (new function): it has too many names and constants")
	}
	return s, err
}

func compile(body []byte, maxSteps int) (*Script, error) {
	s, source := &Script{SHA: Sum(body), Body: append([]byte{}, body...)}, string(body)
	if strings.HasPrefix(source, "#!") {
		end := strings.IndexByte(source, '\n')
		if end < 0 {
			return nil, command.Refusal("ERR Invalid script shebang")
		}
		if err := s.declare(strings.Fields(source[:end])); err != nil {
			return nil, err
		}
		source = source[end:]
	}
	var err error
	if s.chunk, err = sandbox.Compile(chunkName, source, maxSteps); err != nil && !errors.Is(err, sandbox.ErrSteps) {
		err = command.Refusef("ERR Error compiling script (new function): %v", err)
	}
	return s, err
}

// declare takes the words of a first line such as "#!lua flags=no-writes".
func (s *Script) declare(words []string) error {
	if engine := words[0][len("#!"):]; !strings.EqualFold(engine, "lua") {
		return command.Refusef("ERR Could not find scripting engine '%.128s'", engine)
	}
	s.Declared = true
	for _, option := range words[1:] {
		flags, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			return command.Refusef("ERR Unknown lua shebang option: %.128s", option)
		}
		for flag := range strings.SplitSeq(flags, ",") {
			switch flag {
			case "no-writes":
				s.NoWrites = true
			case "no-cluster":
				s.NoCluster = true
			case "allow-oom", "allow-stale", "allow-cross-slot-keys":
			default:
				if flags != "" {
					return command.Refusef("ERR Unexpected flag in script shebang: %.128s", flag)
				}
			}
		}
	}
	return nil
}

// Footprint estimates the memory that s takes.
func (s *Script) Footprint() int { return 4<<10 + len(s.Body)*sandbox.CompiledSize }
