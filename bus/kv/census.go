package kv

import (
	"context"
	"encoding/binary"
	"math"
	"time"
)

// WithDeadlines is a Number for Count. It is EveryDatabase, and Result.Value goes on with
// a DeadlineSample for each database. Release 0.1.0 passes over it.
const WithDeadlines = 2

// DeadlineSample describes some keys of one database in a segment.
type DeadlineSample struct {
	Keys, Expiring uint64
	// MillisLeft is the sum of the expiring keys' TTLs.
	MillisLeft uint64
}

// Add counts a key, at Unix millisecond now.
func (s *DeadlineSample) Add(e Entry, now int64) {
	const century = 100 * 365 * 24 * int64(time.Hour/time.Millisecond) // so that no sum overflows
	if s.Keys++; e.Deadline != 0 {
		s.Expiring++
		s.MillisLeft += uint64(min(max(e.Deadline-now, 0), century))
	}
}

// Append appends s as a Count's result has it.
func (s DeadlineSample) Append(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(dst, s.Keys), s.Expiring), s.MillisLeft)
}

// Census describes the keys of a database.
type Census struct {
	Keys int64
	// Expiring counts the keys with a deadline, and MeanTTL is theirs. Both are estimates
	// once segments have more entries than a sample takes.
	Expiring int64
	MeanTTL  time.Duration
}

// TakeCensus is CountDatabases, with what a sample of each segment says of deadlines.
func TakeCensus(ctx context.Context, ex Executor, only func(segment int) bool) (all [Databases]Census, err error) {
	// Each sample stands for its own segment, since hash tags make segments unlike.
	var sums [Databases]struct{ keys, expiring, millisLeft float64 }
	for _, call := range onSegments(ctx, In(ex, MainSpace), Op{Kind: Count, Number: WithDeadlines}, only) {
		if call.Err != nil {
			return all, call.Err
		}
		counts, rest := databaseCounts(&call.Results[0])
		for db, count := range counts {
			all[db].Keys += count
			if s := (DeadlineSample{rest.next(), rest.next(), rest.next()}); s.Keys > 0 {
				sum, scale := &sums[db], float64(count)/float64(s.Keys)
				sum.keys += float64(count)
				sum.expiring += scale * float64(s.Expiring)
				sum.millisLeft += scale * float64(s.MillisLeft)
			}
		}
	}
	for db, sum := range sums {
		if sum.expiring > 0 {
			all[db].Expiring = int64(math.Round(float64(all[db].Keys) * sum.expiring / sum.keys))
			all[db].MeanTTL = time.Duration(sum.millisLeft/sum.expiring) * time.Millisecond
		}
	}
	return all, nil
}

// databaseCounts reads the result of a Count of EveryDatabase, and returns what follows the counts.
func databaseCounts(r *Result) (counts [Databases]int64, rest varints) {
	counts[MainSpace], rest = r.Number, r.Value
	for db := MainSpace + 1; db < Databases; db++ {
		counts[db] = int64(rest.next())
	}
	return counts, rest
}

// varints are numbers that are yet to be read. Beyond their end, all are 0.
type varints []byte

func (v *varints) next() uint64 {
	n, size := binary.Uvarint(*v)
	*v = (*v)[max(size, 0):]
	return n
}
