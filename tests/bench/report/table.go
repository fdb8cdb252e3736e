package report

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Side is one of a table's columns of measurements.
type Side int

// Ours is the side that targets apply to. It is held against Theirs or Third, whichever
// has the higher rate, or the less of anything else.
const (
	Ours Side = iota
	Theirs
	Third
	sides
)

// Measure is what one row shows.
type Measure struct {
	Name   string
	Unit   Unit
	Target Target
}

// Table collects measurements. Its rows are in the order of their first ones.
type Table struct {
	Title string
	// Sides head the columns.
	Sides [sides]string
	// Note follows the table, to say how it was measured.
	Note string

	rows []*row
}

type row struct {
	Measure
	samples [sides]Sample
}

// Add records one run's measurement.
func (t *Table) Add(m Measure, side Side, value float64) {
	i := slices.IndexFunc(t.rows, func(r *row) bool { return r.Measure == m })
	if i < 0 {
		i, t.rows = len(t.rows), append(t.rows, &row{Measure: m})
	}
	t.rows[i].samples[side] = append(t.rows[i].samples[side], value)
}

// All yields the measurements of one side.
func (t *Table) All(side Side) iter.Seq2[Measure, float64] {
	return func(yield func(Measure, float64) bool) {
		for _, r := range t.rows {
			for _, value := range r.samples[side] {
				if !yield(r.Measure, value) {
					return
				}
			}
		}
	}
}

// String returns the table as Markdown, without the columns that would be empty.
func (t *Table) String() string {
	lines := [][]string{{"Measure", t.Sides[Ours], t.Sides[Theirs], t.Sides[Third], "Ratio", "Target", "Result"}}
	for _, r := range t.rows {
		lines = append(lines, r.cells())
	}
	texts, rule := make([]string, len(lines)), "|"
	for column := range lines[0] {
		if !slices.ContainsFunc(lines[1:], func(cells []string) bool { return cells[column] != "" }) {
			continue
		}
		rule += "---|"
		for i, cells := range lines {
			texts[i] += "| " + cells[column] + " "
		}
	}
	var b strings.Builder
	fmt.Fprintf(&b, "### %s\n\n%s|\n%s\n", t.Title, texts[0], rule)
	for _, text := range texts[1:] {
		fmt.Fprintf(&b, "%s|\n", text)
	}
	if t.Note != "" {
		fmt.Fprintf(&b, "\n%s\n", t.Note)
	}
	return b.String()
}

// Empty reports whether nothing has been added.
func (t *Table) Empty() bool { return len(t.rows) == 0 }

func (r *row) cells() []string {
	var shown, result string
	judged, known := r.ratio()
	if known {
		shown = r.Target.formatRatio(judged)
	}
	if r.Target.absolute {
		if known = len(r.samples[Ours]) > 0; known {
			judged = r.Unit.centre(r.samples[Ours])
		}
	}
	if known && r.Target.relation != "" {
		if result = "**missed**"; r.Target.met(judged) {
			result = "met"
		}
	}
	return []string{r.Name, r.Unit.describe(r.samples[Ours]), r.Unit.describe(r.samples[Theirs]), r.Unit.describe(r.samples[Third]), shown, r.Target.describe(r.Unit), result}
}

// rival returns the sample that Ours is held against.
func (r *row) rival() Sample {
	theirs, third := r.samples[Theirs], r.samples[Third]
	if len(theirs) == 0 || len(third) > 0 && third.Median() > theirs.Median() == r.Unit.rate {
		return third
	}
	return theirs
}

// ratio compares the medians, if there are two that can be divided.
func (r *row) ratio() (ratio float64, known bool) {
	above, below := r.samples[Ours], r.rival()
	if r.Target.inverse {
		above, below = below, above
	}
	if r.Unit.summed || len(above) == 0 || len(below) == 0 || below.Median() <= 0 {
		return 0, false
	}
	return above.Median() / below.Median(), true
}
