package reply

import (
	"bytes"
	"math"
	"strconv"
)

// Double returns a floating-point number.
func Double(n float64) Value { return Value{Kind: KindDouble, Bytes: AppendDouble(nil, n)} }

// AppendDouble writes a number as Valkey does: with all the digits that tell it from its
// neighbours, and an exponent only if that saves much.
func AppendDouble(dst []byte, n float64) []byte {
	switch {
	case n == 0 && math.Signbit(n):
		return append(dst, "-0"...)
	case math.Abs(n) <= 1<<62 && n == math.Trunc(n):
		return strconv.AppendInt(dst, int64(n), 10)
	case math.IsNaN(n):
		return append(dst, "nan"...)
	case math.IsInf(n, 1):
		return append(dst, "inf"...)
	case math.IsInf(n, -1):
		return append(dst, "-inf"...)
	}
	var buffer [32]byte
	mantissa, exponentText, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], n, 'e', -1, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(exponentText))
	_, fraction, _ := bytes.Cut(mantissa, []byte("."))
	if zeros := exponent - len(fraction); zeros >= 0 && zeros < 8 || zeros < 0 && (zeros > -7 || max(exponent, -exponent) < 4) {
		return strconv.AppendFloat(dst, n, 'f', -1, 64)
	}
	dst = append(append(dst, mantissa...), 'e', exponentText[0])
	return append(dst, bytes.TrimPrefix(exponentText[1:], []byte("0"))...)
}
