package backup

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
)

// assembled is a Sink that keeps each whole collection, as the words of its members.
type assembled struct {
	contents
	whole   map[string][]string
	partial []string
	skipped int64
}

func (a *assembled) Skip(_ string, keys int64) { a.skipped += keys }

func (a *assembled) Add(_ context.Context, e Entry) error {
	for _, word := range slices.Concat(e.Members...) {
		a.partial = append(a.partial, string(word))
	}
	if e.More {
		return nil
	}
	if !e.Abandoned && e.Type != kv.String {
		a.whole[string(e.Key)] = a.partial
	}
	a.partial = nil
	return nil
}

func assemble(text string, partial bool) (*assembled, error) {
	a := &assembled{whole: map[string][]string{}}
	return a, File{Reader: strings.NewReader(text), Partial: partial}.Read(context.Background(), a)
}

func TestAFileThatLacksALineGivesNoPartOfACollection(t *testing.T) {
	data, err := os.ReadFile("testdata/format-2-collections.jsonl")
	require.NoError(t, err)
	want := map[string][]string{
		"user:1": {"name", "Zoë", "\xff\x00", ""}, "tags": {"a", "1"}, "board": {"ada", "1.5", "bob", "-inf"},
		"jobs": {"a", "b", "a", "c"}, "log": {"1-1", "f", "v", "f", "w", "2-0", "g", ""},
	}
	got, err := assemble(string(data), false)
	require.NoError(t, err)
	require.Equal(t, want, got.whole)

	lines := strings.SplitAfter(string(data), "\n")
	for i := 3; i < len(lines)-1; i++ {
		for _, damaged := range [][]string{lines[:i], slices.Delete(slices.Clone(lines), i, i+1)} {
			_, err := assemble(strings.Join(damaged, ""), false)
			require.ErrorIs(t, err, ErrIncomplete, i)
			got, err := assemble(strings.Join(damaged, ""), true)
			require.NoError(t, err)
			require.Subset(t, want, got.whole, i)
			require.Empty(t, got.partial, i)
			require.LessOrEqual(t, got.skipped, int64(1))
		}
	}
}

func TestNamesWhatIsWrongWithACollection(t *testing.T) {
	for fields, explanation := range map[string]string{
		`"members":["a"]`:                                           `needs a "type"`,
		`"type":"geo","members":["a"]`:                              `not "geo"`,
		`"type":"set","value":"a"`:                                  `has no "value"`,
		`"type":"set","members":[]`:                                 "cannot be empty",
		`"type":"set","members":null`:                               `["one","another"]`,
		`"type":"set","members":[null]`:                             `["one","another"]`,
		`"type":"list","members":[1]`:                               "must be a string",
		`"type":"hash","members":{"f":"v"}`:                         `[["field","value"]]`,
		`"type":"hash","members":["f","v"]`:                         `[["field","value"]]`,
		`"type":"hash","members":[["f"]]`:                           `[["field","value"]]`,
		`"type":"zset","members":[["a","1,5"]]`:                     `"1,5" is not a number`,
		`"type":"zset","members":[["a","nan"]]`:                     "not a number",
		`"type":"zset","members":[[1,"a"]]`:                         "not a number",
		`"type":"zset","members":[["a",1,2]]`:                       `[["member","1.5"]]`,
		`"type":"stream","members":[["1-1","f"]]`:                   `"field","value"`,
		`"type":"stream","members":[["*","f","v"]]`:                 "not a stream id",
		`"type":"stream","members":[["2-1","f",""],["2-1","f",""]]`: "must rise",
		`"type":"stream","members":[],"stream":{"last_id":"x"}`:     "not a stream id",
		`"type":"list","members":["a"],"more":true`:                 "numbered from 1",
	} {
		_, err := assemble(`{"key":"k",`+fields+"}", true)
		require.ErrorIs(t, err, ErrBadFile, fields)
		require.ErrorContains(t, err, explanation, fields)
	}
	got, err := assemble(`{"key":"k","type":"zset","members":[["a",1e3],["b","Infinity"]]}`, false)
	require.NoError(t, err)
	require.Equal(t, []string{"a", "1000", "b", "inf"}, got.whole["k"])
}

// collectList reads a list, which change edits after each question.
func collectList(t *testing.T, list []string, change func([]string) []string) (got []string, failure error) {
	a := &assembled{whole: map[string][]string{}}
	c := collector{add: a.Add, miss: func(_ []byte, cause error) error { return cause }}
	c.ask = func(_ context.Context, questions []question) []answer {
		from, _ := strconv.Atoi(string(questions[0].words[2]))
		to, _ := strconv.Atoi(string(questions[0].words[3]))
		window := reply.Each(list[min(from, len(list)):min(to+1, len(list))], reply.String)
		answers := []answer{{Value: reply.Array(window...)}, {Value: reply.Int(len(list))}}
		list = change(list)
		return answers
	}
	require.NoError(t, c.queue(t.Context(), []byte("k"), kv.List))
	failure = c.flush(t.Context())
	require.Empty(t, a.partial)
	return a.whole["k"], failure
}

func TestAListThatChangesKeepsWhatStaysInIt(t *testing.T) {
	for seed := range uint64(12) {
		random, made := rand.New(rand.NewPCG(seed, 0)), 0
		fresh := func(n int) (elements []string) {
			for range n {
				elements, made = append(elements, fmt.Sprint(made)), made+1
			}
			return elements
		}
		// The faster ones outrun the first pieces.
		initial, speed, removed := fresh(20_000), 1+random.IntN(1+int(seed)*250), map[string]bool{}
		got, err := collectList(t, slices.Clone(initial), func(list []string) []string {
			n := min(random.IntN(speed), len(list)/4)
			at := []int{0, len(list) - n, random.IntN(len(list) - n)}[random.IntN(3)]
			if random.IntN(2) == 0 {
				return slices.Insert(list, at, fresh(n)...)
			}
			for _, element := range list[at : at+n] {
				removed[element] = true
			}
			return slices.Delete(list, at, at+n)
		})
		require.NoError(t, err, seed)
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(got))), len(got), "seed %d has an element twice", seed)
		passing := func(element string) bool {
			n, _ := strconv.Atoi(element)
			return removed[element] || n >= 20_000
		}
		require.Equal(t, slices.DeleteFunc(initial, passing), slices.DeleteFunc(got, passing), seed)
	}
}

func TestAListOfEqualElementsIsNotMiscounted(t *testing.T) {
	same := slices.Repeat([]string{"x"}, 10_000)
	got, err := collectList(t, same, func(list []string) []string { return list })
	require.NoError(t, err)
	require.Equal(t, same, got)

	push := func(list []string) []string { return append([]string{"y"}, list...) }
	got, err = collectList(t, same, push)
	require.NoError(t, err)
	require.Equal(t, same, got[slices.Index(got, "x"):])
}
