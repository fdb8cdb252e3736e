package health

import (
	"cmp"
	"slices"

	"github.com/pushgrid/pushgrid/events"
)

// Judge returns the verdict on a grid. The order of the reports does not matter.
func Judge(s *events.State, reports []Report) Verdict {
	findings := merge(slices.Concat(findingsInLog(s), findingsInReports(s, reports)))
	v := Verdict{Level: OK, Title: "Settled", Problems: []Problem{}}
	noFailover := Report{Findings: findings}.Has(LogUnreachable)
	for _, f := range findings {
		p := problemOf(s, f)
		if p.Cause == Silent && noFailover {
			p.Level = Critical // Nobody can declare it down, so its keys stay out of reach.
		}
		v.Problems = append(v.Problems, p)
	}
	slices.SortFunc(v.Problems, func(a, b Problem) int {
		_, first := ruleOf(a.Cause)
		_, second := ruleOf(b.Cause)
		return cmp.Or(b.Level.Rank()-a.Level.Rank(), first-second, cmp.Compare(a.Text, b.Text), cmp.Compare(a.Remedy, b.Remedy))
	})
	if len(v.Problems) > 0 {
		v.Level, v.Title = v.Problems[0].Level, v.Problems[0].Title
	}
	return v
}

// findingsInReports returns a finding for each node concerned, without those that
// the log has overtaken or that another finding explains.
func findingsInReports(s *events.State, reports []Report) (findings []Finding) {
	type concern struct {
		cause Cause
		node  string
	}
	explained := map[concern]bool{}
	for _, report := range reports {
		for _, f := range report.Findings {
			r, _ := ruleOf(f.Cause)
			nodes := f.Nodes
			if len(nodes) == 0 {
				nodes = []string{report.Node}
			}
			for _, node := range nodes {
				if r.lapses && len(r.segments(s, node)) == 0 || f.Cause == Joining && s.Live(report.ID) {
					continue
				}
				for _, consequence := range r.explains {
					explained[concern{consequence, node}] = true
				}
				f.Nodes = []string{node}
				findings = append(findings, f)
			}
		}
	}
	return slices.DeleteFunc(findings, func(f Finding) bool { return explained[concern{f.Cause, f.Nodes[0]}] })
}

// segments returns those that the cause affects through the live members among nodes.
func (r *rule) segments(s *events.State, nodes ...string) (affected []int) {
	for _, node := range nodes {
		m := s.Named(node)
		if m == nil || r.affects == nil {
			continue
		}
		for i := range s.Segments {
			if r.affects(&s.Segments[i]).Has(m.ID) {
				affected = append(affected, i)
			}
		}
	}
	return affected
}

// merge makes one finding of those that say the same of different nodes.
func merge(findings []Finding) (merged []Finding) {
	for _, f := range findings {
		i := slices.IndexFunc(merged, func(m Finding) bool { return m.Cause == f.Cause && m.Detail == f.Detail && m.Remedy == f.Remedy })
		if i < 0 {
			i, merged = len(merged), append(merged, Finding{Cause: f.Cause, Detail: f.Detail, Remedy: f.Remedy, Nodes: []string{}})
		}
		merged[i].Nodes = append(merged[i].Nodes, f.Nodes...)
		merged[i].Segments = append(merged[i].Segments, f.Segments...)
	}
	return merged
}

func problemOf(s *events.State, f Finding) Problem {
	r, _ := ruleOf(f.Cause)
	p := Problem{Cause: f.Cause, Level: r.level, Title: r.title, Nodes: distinct(f.Nodes)}
	p.Detail, p.Remedy = sentence(f.Detail), sentence(cmp.Or(f.Remedy, r.remedy))
	if r.impersonal {
		p.Nodes = []string{}
	}
	if f.Segments == nil {
		f.Segments = r.segments(s, p.Nodes...)
	}
	if s.Exists() {
		p.Share = float64(len(distinct(f.Segments))) / float64(len(s.Segments))
	}
	p.Text = p.describe()
	return p
}

func distinct[T cmp.Ordered](items []T) []T {
	slices.Sort(items)
	return slices.Compact(items)
}
