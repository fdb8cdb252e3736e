package sandbox

import (
	"fmt"
	"math"
	"strings"
)

// directive is what follows a % in a format.
type directive struct {
	flags string
	width int
	// precision is -1 if there is none.
	precision int
	verb      byte
}

func stringFormat(c Call) int {
	format, out, arg := c.String(1), c.NewBuffer(), 1
	for {
		plain, rest, found := strings.Cut(format, "%")
		switch out.Add(plain); {
		case !found:
			return c.Return(out.Value())
		case strings.HasPrefix(rest, "%"):
			out.AddBytes('%')
			format = rest[1:]
			continue
		}
		if arg++; arg > c.Args() {
			return c.BadArg(arg, "no value")
		}
		var d directive
		d, format = c.readDirective(rest)
		c.format(d, arg, out)
	}
}

func (c Call) readDirective(s string) (_ directive, rest string) {
	rest = strings.TrimLeft(s, "-+ #0")
	d := directive{flags: s[:len(s)-len(rest)], precision: -1}
	if len(d.flags) > 5 {
		c.Fail("invalid format (repeated flags)")
	}
	number := func() (n int) {
		for digits := 0; rest != "" && rest[0] >= '0' && rest[0] <= '9'; digits++ {
			if digits == 2 {
				c.Fail("invalid format (width or precision too long)")
			}
			n, rest = 10*n+int(rest[0]-'0'), rest[1:]
		}
		return n
	}
	if d.width = number(); strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		d.precision = number()
	}
	if rest == "" {
		c.Fail("invalid option '%%' to 'format'")
	}
	d.verb = rest[0]
	return d, rest[1:]
}

func (c Call) format(d directive, arg int, out *Buffer) {
	c.Spend(4 * numberSteps)
	switch d.verb {
	case 'd', 'i':
		out.Add(fmt.Sprintf(d.inGo('d'), Truncate(c.Number(arg))))
	case 'u', 'o', 'x', 'X':
		n := c.Number(arg)
		unsigned := uint64(Truncate(n))
		if n >= 1<<63 && n < 1<<64 {
			unsigned = uint64(n)
		}
		if d.verb == 'u' {
			d.verb = 'd'
		}
		d.flags = strings.NewReplacer("+", "", " ", "").Replace(d.flags)
		out.Add(fmt.Sprintf(d.inGo(d.verb), unsigned))
	case 'e', 'E', 'f', 'g', 'G':
		c.formatFloat(d, c.Number(arg), out)
	case 'c':
		d.pad(string([]byte{byte(c.Int(arg))}), out)
	case 's':
		s := c.String(arg)
		if d.precision >= 0 {
			s = s[:min(len(s), d.precision)]
		}
		d.pad(s, out)
	case 'q':
		c.quote(c.String(arg), out)
	default:
		c.Fail("invalid option '%%%c' to 'format'", d.verb)
	}
}

func (c Call) formatFloat(d directive, n float64, out *Buffer) {
	if math.IsNaN(n) || math.IsInf(n, 0) {
		d.pad(FormatNumber(n, 0), out)
		return
	}
	if d.precision < 0 {
		d.precision = 6
	}
	// Many digits need arithmetic on long numbers.
	if _, exponent := math.Frexp(n); d.verb == 'f' || d.precision > 15 {
		c.Spend(d.precision + max(exponent, -exponent))
	}
	out.Add(fmt.Sprintf(d.inGo(d.verb), n))
}

// inGo returns the directive for package fmt, which agrees with C about finite numbers.
func (d directive) inGo(verb byte) string {
	format := "%" + d.flags
	if d.width > 0 {
		format += fmt.Sprint(d.width)
	}
	if d.precision >= 0 {
		format += fmt.Sprint(".", d.precision)
	}
	return format + string(verb)
}

// pad counts bytes, where package fmt would count characters.
func (d directive) pad(s string, out *Buffer) {
	padding := strings.Repeat(" ", max(d.width-len(s), 0))
	if strings.Contains(d.flags, "-") {
		s, padding = padding, s
	}
	out.Add(padding)
	out.Add(s)
}

func (c Call) quote(s string, out *Buffer) {
	c.Spend(len(s) / 2)
	out.AddBytes('"')
	for i := range len(s) {
		switch s[i] {
		case '"', '\\', '\n':
			out.AddBytes('\\', s[i])
		case '\r':
			out.Add(`\r`)
		case 0:
			out.Add(`\000`)
		default:
			out.AddBytes(s[i])
		}
	}
	out.AddBytes('"')
}
