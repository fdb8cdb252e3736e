package differential

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// oddRequests are framed wrongly, or rightly in a way that clients seldom use.
var oddRequests = []string{
	"\r\n\n  \r\n*0\r\n*-1\r\nPING\n",
	"*x\r\n", "*\r\n", "*01\r\n", "*2147483648\r\n",
	"*1\r\n+PING\r\n", "*1\r\n$x\r\n", "*1\r\n$-1\r\n", "*1\r\n$536870913\r\n", "*1\r\n$9223372036854775807\r\n",
	"*1\r\n$4\r\nPINGxx",
	"PING\r\n*1\r\n:1\r\n",
	"ECHO \"open\r\n", "ECHO 'open\r\n", "ECHO \"a\"b\r\n", "ECHO a\"b c\"\r\n", "ECHO 'a''b'\r\n", "ECHO \"\"\r\n",
	`ECHO "\x41\x4\xzz\n\t\a\b\q\\\""` + "\r\n", `ECHO 'it\'s \n'` + "\r\n", "\tECHO \t a \r\n",
	"*2\r\n$5\r\na\r\nb'\r\n$2\r\n\r\n\r\n",
	"POST / HTTP/1.1\r\nPING\r\n", "Host: localhost\r\nPING\r\n",
}

// CompareFraming sends oddly framed requests to both servers, each on a connection
// of its own, and reports all that are answered differently.
func CompareFraming(ctx context.Context, subject, reference string) error {
	var differences []string
	for _, request := range oddRequests {
		p := newPair(subject, reference)
		got, want, err := both(p, func(c *resptest.Client) ([]byte, error) {
			if _, err := c.Exchange(ctx, []byte(request+"QUIT\r\n"), 0); err != nil {
				return nil, err
			}
			return io.ReadAll(c.In)
		})
		if p.close(); err != nil {
			return fmt.Errorf("%q: %w", request, err)
		}
		if string(got) != string(want) {
			differences = append(differences, fmt.Sprintf("%q got %q, want %q", request, got, want))
		}
	}
	if differences != nil {
		return fmt.Errorf("framing differs:\n%s", strings.Join(differences, "\n"))
	}
	return nil
}
