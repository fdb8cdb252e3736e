package load

import (
	"fmt"
	"sort"
)

// Tags puts the keys under so many hash tags, whose sizes and traffic fall as 1/n. The
// salt decides which segments the tags fall in.
func (d Dataset) Tags(count, salt int) Dataset {
	upTo, total := make([]float64, count), 0.0
	for n := range upTo {
		total += 1 / float64(n+1)
		upTo[n] = total
	}
	d.prefix = func(i int) string { return fmt.Sprintf("{%d.%d}", salt, sort.SearchFloat64s(upTo, fraction(i)*total)) }
	return d
}
