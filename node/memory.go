package node

import (
	"fmt"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// minMemory catches a limit that was typed without its unit.
const minMemory Size = 1 << 20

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
