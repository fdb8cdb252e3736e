package cli

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress is a bar on standard error. It shows only on a terminal.
type progress struct {
	bar   *progressbar.ProgressBar
	total int64
}

// progress starts a bar, which is a spinner until it is given a total. The caller
// must end it before printing anything.
func (s *session) progress(description string) *progress {
	return &progress{bar: progressbar.NewOptions64(-1,
		progressbar.OptionSetWriter(s.Err), progressbar.OptionSetVisibility(isTerminal(s.Err) && !s.JSON),
		progressbar.OptionSetDescription(description), progressbar.OptionShowCount(), progressbar.OptionSetWidth(30),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0),
	)}
}

// set takes 0 for a total that is not known. Failing to draw stops no command.
func (p *progress) set(done, total int64) {
	if total > 0 && total != p.total {
		p.total = total
		p.bar.ChangeMax64(total)
	}
	if p.total > 0 {
		done = min(done, p.total-1) // a bar that has once been full draws no more
	}
	_ = p.bar.Set64(done)
}

// countDown shows work whose total is the most that was ever left.
func (p *progress) countDown(left int) {
	total := max(p.total, int64(left))
	p.set(total-int64(left), total)
}

func (p *progress) end() { _ = p.bar.Clear() }
