package differential

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// examples has a command to a line, apart from comments. "N times" before one repeats it,
// with "#" standing for the numbers from 1 to N.
//
//go:embed testdata/collections.txt
var examples string

// compareExamples reports all of them whose replies differ in any way.
func (p pair) compareExamples(ctx context.Context) error {
	var differences []error
	for line := range strings.Lines(examples) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		request, times := line+"\r\n", 1
		if count, repeated, ok := strings.Cut(line, " times "); ok {
			request = ""
			times, _ = strconv.Atoi(count)
			for n := range times {
				request += strings.ReplaceAll(repeated, "#", strconv.Itoa(n+1)) + "\r\n"
			}
		}
		got, want, err := both(p, func(c *resptest.Client) ([]resptest.Reply, error) { return c.Exchange(ctx, []byte(request), times) })
		if err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			differences = append(differences, fmt.Errorf("%s\n\tgot  %s\n\twant %s", line, got, want))
		}
	}
	return errors.Join(differences...)
}

// CompareDescriptions reports the commands on collections and bitmaps that COMMAND INFO describes
// differently, in what clients use to route them. Those that the subject lacks must be refused by name.
func CompareDescriptions(ctx context.Context, subject, reference string) error {
	p := newPair(subject, reference)
	defer p.close()
	var differences []error
	for category := range strings.FieldsSeq("hash set list sortedset stream bitmap geo hyperloglog") {
		names, err := p.reference.Ask(ctx, "ACL", "CAT", category)
		if err != nil {
			return err
		}
		for _, name := range leaves(nil, names) {
			differences = append(differences, p.compareDescription(ctx, name))
		}
	}
	return errors.Join(differences...)
}

func (p pair) compareDescription(ctx context.Context, name string) error {
	got, want, err := both(p, func(c *resptest.Client) (resptest.Reply, error) { return c.Ask(ctx, "COMMAND", "INFO", name) })
	switch {
	case err != nil || strings.HasSuffix(name, "|help"):
		return err
	case got.Items[0].Kind == resptest.Null:
		words := strings.Split(name, "|")
		refusal, err := p.subject.Ask(ctx, words[0], words[1:]...)
		if err == nil && !strings.Contains(string(refusal.Text), "Pushgrid does not support") {
			err = fmt.Errorf("%s got %s, which names no missing feature", name, refusal)
		}
		return err
	case routing(got.Items[0]) != routing(want.Items[0]):
		return fmt.Errorf("COMMAND INFO got %s, want %s", routing(got.Items[0]), routing(want.Items[0]))
	}
	return nil
}

// routing returns a command's name, arity and places of keys, and the flags that say where it may go.
func routing(info resptest.Reply) string {
	text := fmt.Sprint(info.Items[:2], info.Items[3:6])
	for _, flag := range sortedGroups(info.Items[2], 1) {
		if flag == "readonly" || flag == "write" || flag == "movablekeys" {
			text += " " + flag
		}
	}
	return text
}
