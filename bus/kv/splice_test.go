package kv_test

import (
	"testing"

	"github.com/pushgrid/pushgrid/bus/kv"
)

func TestSplicesEditAValueInOrder(t *testing.T) {
	var none kv.Splices
	for _, c := range []struct {
		name    string
		splices kv.Splices
		want    string
		most    int
	}{
		{"none", none, "abcdef", 6},
		{"same size", none.Add(1, 2, []byte("XY")), "aXYdef", 6},
		{"insert", none.Add(0, 0, []byte("XY")), "XYabcdef", 8},
		{"append", none.Add(6, 0, []byte("X")), "abcdefX", 7},
		{"cut all", none.Add(0, 6, nil), "", 6},
		{"pad", none.Add(8, 0, []byte("X")), "abcdef\x00\x00X", 9},
		{"pad what was cut", none.Add(2, 4, nil).Add(4, 0, []byte("X")), "ab\x00\x00X", 6},
		{"grow and shrink", none.Add(3, 0, []byte("XYZ")).Add(0, 4, nil), "YZdef", 9},
	} {
		after, most, ok := c.splices.Fit(6)
		if got := string(c.splices.Apply([]byte("abcdef"))); got != c.want || !ok || after != len(got) || most != c.most {
			t.Errorf("%s: got %q, and Fit says %d, %d, %v", c.name, got, after, most, ok)
		}
	}
}

func TestSplicesThatDoNotFit(t *testing.T) {
	var none kv.Splices
	for name, splices := range map[string]kv.Splices{
		"cuts across the end":  none.Add(5, 2, nil),
		"cuts past the end":    none.Add(7, 1, nil),
		"cuts what was cut":    none.Add(0, 3, nil).Add(0, 4, nil),
		"too long":             none.Add(kv.MaxValueSize, 0, []byte("X")),
		"too long for a while": none.Add(kv.MaxValueSize, 0, []byte("X")).Add(0, 1, nil),
		"negative offset":      none.Add(-1, 0, nil),
		"insert is cut short":  none.Add(0, 0, []byte("XY"))[:4],
		"numbers are missing":  {0, 0},
	} {
		if _, _, ok := splices.Fit(6); ok {
			t.Errorf("%s: fits", name)
		}
	}
}
