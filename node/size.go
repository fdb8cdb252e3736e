package node

import (
	"bytes"
	"fmt"
	"math"
	"math/big"

	"github.com/dustin/go-humanize"
)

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

// String rounds the size for people to read.
func (s Size) String() string { return humanize.BigIBytes(big.NewInt(int64(s))) }
