package engine

import (
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/bus/health"
)

func TestAProblemIsLoggedOnceAtEachChange(t *testing.T) {
	// Each letter is a look at the verdict, and names the silent node if there is one.
	for looks, want := range map[string][]string{
		"aa..............":                   nil,
		"aaaaaaaaaaaaaaaa":                   {"WARN Silent: a"},
		"a.a..a...a.a.a.a..............":     {"WARN Silent: a", "INFO over: Silent"},
		"aaaabbabab":                         {"WARN Silent: a", "WARN Silent: b"},
		"aaaa..............aaaa............": {"WARN Silent: a", "INFO over: Silent", "WARN Silent: a"},
	} {
		var out strings.Builder
		l := problemLog{logger: slog.New(slog.NewTextHandler(&out, nil))}
		for i, node := range strings.Split(looks, "") {
			v := health.Verdict{Problems: []health.Problem{{Cause: health.Rehashing, Level: health.Busy}}}
			if node != "." {
				v.Problems[0] = health.Problem{Cause: health.Silent, Level: health.Warning, Title: "Silent", Text: node, Nodes: []string{node}}
			}
			l.note(v, time.Unix(0, 0).Add(time.Duration(i)*reportInterval))
		}
		var got []string
		for _, line := range regexp.MustCompile(`level=(\w+) msg="(.*?)"`).FindAllStringSubmatch(out.String(), -1) {
			got = append(got, line[1]+" "+line[2])
		}
		assert.Equal(t, want, got, looks)
	}
}
