package node

import (
	"bytes"
	"fmt"
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/docker/go-units"
	"github.com/dustin/go-humanize"
)

// minMemory catches a limit that was typed without its unit.
const minMemory Size = 1 << 20

// Size is a number of bytes.
type Size int64

// UnmarshalText reads sizes as people type them. 2g and 2GB are powers of ten;
// 2Gi and 2GiB are powers of two.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	// The parser skips commas, which would turn 1,5GB into 15GB.
	if err != nil || n > math.MaxInt64/2 || bytes.ContainsRune(text, ',') {
		return fmt.Errorf("%q is not a size such as 512MB, 1.5g or 2GiB", text)
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string { return units.BytesSize(float64(s)) }

// DefaultMaxMemory returns half of the memory that this process may use: its
// cgroup's limit or the machine's, whichever is less. The other half is for the
// collector's slack, requests in flight, and whatever else runs there.
func DefaultMaxMemory() (Size, error) {
	total, err := memlimit.FromSystem()
	if err != nil {
		return 0, fmt.Errorf("cannot tell how much memory there is, so give --max-memory: %w", err)
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return Size(total / 2), nil
}
