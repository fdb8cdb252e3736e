package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMedianLeavesTheSampleAlone(t *testing.T) {
	odd := Sample{9, 1, 2}
	assert.Equal(t, 2.0, odd.Median())
	assert.Equal(t, Sample{9, 1, 2}, odd)
	assert.Equal(t, 3.0, Sample{100, 2, 1, 4}.Median())
}

func TestNumber(t *testing.T) {
	for v, want := range map[float64]string{0: "0", 0.12345: "0.123", 45.67: "45.7", 999.7: "1,000", 1234567: "1,234,567", -123456: "-123,456"} {
		assert.Equal(t, want, Number(v))
	}
}

func TestTableJudgesEachKindOfTarget(t *testing.T) {
	table := Table{Title: "Race", Sides: [sides]string{"Hare", "Tortoise"}}
	add := func(m Measure, samples ...Sample) {
		for side, sample := range samples {
			for _, v := range sample {
				table.Add(m, Side(side), v)
			}
		}
	}
	add(Measure{"Lap", Seconds, AsFast(2)}, Sample{1, 0.5, 9}, Sample{2})
	add(Measure{"Nap", Milliseconds, AtMost(0.2)}, Sample{0.03}, Sample{0.1})
	add(Measure{"Steps", PerSecond, AtLeast(2)}, Sample{3000})
	add(Measure{"Weight", Bytes, Below()}, Sample{5}, Sample{5})
	add(Measure{"Idle", Percent, Under(0.02)}, Sample{0.01})
	add(Measure{"Falls", Total, None}, Sample{0, 1, 0}, Sample{2})

	assert.Equal(t, `### Race

| Measure | Hare | Tortoise | Ratio | Target | Result |
|---|---|---|---|---|---|
| Lap | 1 s (0.5 to 9) | 2 s | 2× as fast | at least 2× as fast | met |
| Nap | 30 ms | 100 ms | 0.3× | at most 0.2× | **missed** |
| Steps | 3,000/s |  |  | at least 2× |  |
| Weight | 5 B | 5 B | 1× | under 1× | **missed** |
| Idle | 1% |  |  | under 2% | met |
| Falls | 1 in all | 2 in all |  | none | **missed** |
`, table.String())
}

func TestTableComparesWithTheBetterRival(t *testing.T) {
	table := Table{Title: "Race", Sides: [sides]string{"Hare", "Tortoise", "Fox"}}
	for side, value := range []float64{4, 8, 2} {
		table.Add(Measure{"Lap", Seconds, Speedup}, Side(side), value)
		table.Add(Measure{"Steps", PerSecond, Ratio}, Side(side), value)
	}
	assert.Contains(t, table.String(), "| Lap | 4 s | 8 s | 2 s | 0.5× as fast |\n| Steps | 4/s | 8/s | 2/s | 0.5× |")
}

func TestTableLeavesOutEmptyColumns(t *testing.T) {
	table := Table{Title: "Alone", Sides: [sides]string{"Hare", "Tortoise"}, Note: "No wind."}
	table.Add(Measure{"Lap", Seconds, Speedup}, Ours, 1)
	assert.Equal(t, "### Alone\n\n| Measure | Hare |\n|---|---|\n| Lap | 1 s |\n\nNo wind.\n", table.String())
}
