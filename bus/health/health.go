// Package health judges how a grid is. Each node reports what only it can know, and
// [Judge] turns those reports and the folded log into the one [Verdict] that /status,
// pushgrid status, the page, the metrics and the logs all show.
//
// Nothing here includes a key or a value.
package health

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pushgrid/pushgrid/ring"
)

// Level says how urgently the grid needs an operator.
type Level string

// The levels, from best to worst.
const (
	// OK means settled, with nothing wrong.
	OK Level = "ok"
	// Busy means that a change is under way, and needs no help.
	Busy Level = "busy"
	// Warning means that calls are slower, or that one more failure could do harm.
	Warning Level = "warning"
	// Critical means that calls fail, or that the grid cannot survive a failure until
	// an operator acts.
	Critical Level = "critical"
)

// Rank counts from 0 for OK to 3 for Critical.
func (l Level) Rank() int { return slices.Index([]Level{OK, Busy, Warning, Critical}, l) }

// Report is all that one node has found wrong.
type Report struct {
	Node     string    `json:"node"`
	ID       ring.ID   `json:"id"`
	Findings []Finding `json:"findings"`
}

// Has reports whether one of the findings has this cause.
func (r Report) Has(cause Cause) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Cause == cause })
}

// Finding is something wrong that the log does not show.
type Finding struct {
	Cause Cause `json:"cause"`
	// Nodes names those concerned. If it is empty, that is the node that reports.
	Nodes []string `json:"nodes,omitempty"`
	// Detail, if set, is a phrase that adds to the cause's title. It is given a capital
	// letter, and so must not begin with a name.
	Detail string `json:"detail,omitempty"`
	// Remedy and Segments, if set, replace what the cause's rule would give.
	Remedy   string `json:"remedy,omitempty"`
	Segments []int  `json:"segments,omitempty"`
}

// Verdict is how the grid is.
type Verdict struct {
	// Level and Title are those of the first problem, if there is one.
	Level Level  `json:"level"`
	Title string `json:"title"`
	// Problems has the worst first.
	Problems []Problem `json:"problems"`
}

// Problem is one reason why a grid is not OK.
type Problem struct {
	Cause  Cause  `json:"cause"`
	Level  Level  `json:"level"`
	Title  string `json:"title"`
	Detail string `json:"detail,omitempty"`
	// Share is the part of all segments that is affected, from 0 to 1. Keys are spread
	// evenly over segments unless they have hash tags.
	Share  float64  `json:"share"`
	Nodes  []string `json:"nodes"`
	Remedy string   `json:"remedy,omitempty"`
	// Text has the detail, the share and the nodes as sentences.
	Text string `json:"text"`
}

// Has reports whether one of the problems has this cause.
func (v Verdict) Has(cause Cause) bool {
	return slices.ContainsFunc(v.Problems, func(p Problem) bool { return p.Cause == cause })
}

func (p *Problem) describe() string {
	var sentences []string
	if p.Detail != "" {
		sentences = append(sentences, p.Detail)
	}
	if p.Share > 0 {
		sentences = append(sentences, fmt.Sprintf("Affects %.3g%% of keys.", 100*p.Share))
	}
	if len(p.Nodes) > 0 {
		sentences = append(sentences, "Concerns "+strings.Join(p.Nodes, ", ")+".")
	}
	return strings.Join(sentences, " ")
}

// sentence lets a finding quote an error.
func sentence(phrase string) string {
	if phrase == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(phrase)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(phrase[size:], ".") + "."
}
