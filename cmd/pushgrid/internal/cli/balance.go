package cli

import (
	"fmt"
	"io"

	"github.com/pushgrid/pushgrid/ring"
)

// writeBalance has a line for each measure of which there is any.
func writeBalance(w io.Writer, balance *ring.Balance, name func(ring.ID) string) {
	if balance == nil {
		return
	}
	gap := "\n"
	for _, measure := range []ring.Measure{ring.Bytes, ring.Calls} {
		peak := balance.Of(measure)
		if peak.Ratio == 0 {
			continue
		}
		fmt.Fprintf(w, "%sMost %s: %s, with %.2f times its share.", gap, measure, quoted(name(peak.Member)), peak.Ratio)
		if gap = ""; peak.Floor > 0 {
			fmt.Fprintf(w, " Segment %d alone is %.2f times a share, and cannot be split.", peak.Segment, peak.Floor)
		}
		fmt.Fprintln(w)
	}
}

// capacity words a member's capacity, which is 0 if it has not been told.
func capacity(bytes int64) string {
	if bytes == 0 {
		return "?"
	}
	return size(bytes)
}
