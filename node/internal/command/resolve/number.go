package resolve

import (
	"bytes"
	"math"
	"math/big"
	"regexp"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// ParseInt reads a 64-bit integer in its one canonical spelling, as Redis does:
// no plus sign, spaces or leading zeros.
func ParseInt(text []byte) (int64, bool) {
	const maxDigits = 19
	digits, limit := text, uint64(math.MaxInt64)
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		digits, limit = text[1:], limit+1
	}
	if len(digits) == 0 || len(digits) > maxDigits || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	var n uint64
	for _, c := range digits {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	if n > limit {
		return 0, false
	}
	if negative {
		n = -n
	}
	return int64(n), true
}

// numeral returns d's value, or nothing if that cannot be a number.
func numeral(d *draft) []byte {
	if d.size() >= floatMaxText {
		return nil
	}
	if plain, ok := d.plain(); ok {
		return plain
	}
	return nil
}

func addInt(d *draft, by int64) (int64, kv.Code) {
	n, ok := ParseInt(numeral(d))
	if d.present && !ok {
		return 0, kv.ErrNotInteger
	}
	sum := n + by
	if (sum < n) != (by < 0) {
		return 0, kv.ErrOverflow
	}
	return sum, kv.OK
}

// Redis counts in x86 extended precision and prints 17 decimals, which is why
// its 0.1 + 0.2 is 0.3. A float64 would not give the same digits.
const (
	floatBits     = 64
	floatMaxExp   = 16384
	floatMinExp   = -16444
	floatDecimals = 17
	floatMaxText  = 5 << 10
)

var (
	finiteSyntax = regexp.MustCompile(
		`(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)(p[+-]?\d+)?)$`)
	infiniteSyntax = regexp.MustCompile(`(?i)^[+-]?inf(inity)?$`)
)

// ParseFloat reads a number, perhaps an infinite one, that is to be added to another.
func ParseFloat(text []byte) (*big.Float, bool) {
	switch {
	case len(text) >= floatMaxText:
		return nil, false
	case !finiteSyntax.Match(text):
		return new(big.Float).SetInf(false), infiniteSyntax.Match(text)
	}
	f, _, err := big.ParseFloat(string(text), 0, floatBits, big.ToNearestEven)
	if err != nil || f.IsInf() {
		return nil, false
	}
	exp := f.MantExp(nil)
	return f, floatMinExp <= exp && exp <= floatMaxExp
}

func addFloat(d *draft, text []byte) ([]byte, kv.Code) {
	by, ok := ParseFloat(text)
	sum := new(big.Float)
	if ok && d.present {
		sum, ok = ParseFloat(numeral(d))
	}
	if !ok {
		return nil, kv.ErrNotFloat
	}
	return AddFloats(sum, by)
}

// AddFloats adds by to sum, and returns the text of the result or kv.ErrNotFinite.
func AddFloats(sum, by *big.Float) ([]byte, kv.Code) {
	if sum.IsInf() || by.IsInf() || sum.Add(sum, by).MantExp(nil) > floatMaxExp {
		return nil, kv.ErrNotFinite
	}
	text := bytes.TrimSuffix(bytes.TrimRight(sum.Append(nil, 'f', floatDecimals), "0"), []byte("."))
	if string(text) == "-0" {
		text = text[1:]
	}
	return text, kv.OK
}
