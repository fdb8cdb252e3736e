package resolve

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/bus/kv"
)

func TestFloatsAddAsInRedis(t *testing.T) {
	for _, tc := range [][3]string{{"0.1", "0.2", "0.3"}, {"5.0e3", "200", "5200"}, {"0x10", ".5", "16.5"}, {"0", "-1e-30", "0"}} {
		sum, code := addFloat(&draft{Entry: kv.Entry{Value: []byte(tc[0])}, present: true}, []byte(tc[1]))
		assert.Equal(t, kv.OK, code)
		assert.Equal(t, tc[2], string(sum))
	}
}

func FuzzNumbers(f *testing.F) {
	for _, text := range []string{"0", "-0", "01", "-9223372036854775808", "9223372036854775808", "1e4932", "0x.8p-3", "1e-999999999"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseInt(text, 10, 64)
		got, ok := ParseInt([]byte(text))
		assert.Equal(t, err == nil && strconv.FormatInt(want, 10) == text, ok)
		assert.True(t, !ok || got == want)

		if sum, code := addFloat(&draft{}, []byte(text)); code == kv.OK {
			_, ok := ParseFloat(sum)
			assert.True(t, ok, "the sum %s cannot be added to", sum)
		}
	})
}
