package ring_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/ring"
)

func TestOwners(t *testing.T) {
	owners := ids(1, 2, 3)
	assert.Equal(t, id(1), owners.Head())
	assert.Equal(t, id(3), owners.Last())
	assert.Zero(t, ids().Head())
	assert.Zero(t, ids().Last())
	assert.True(t, owners.Has(id(2)))
	assert.False(t, owners.Has(id(4)))
	assert.Equal(t, ids(2), owners.Without(ids(1, 3).Has))
	assert.Equal(t, ids(1, 2, 3), owners, "lists are shared, so none may change")
	assert.Same(t, &owners[0], &owners.Without(ids(4).Has)[0])
}

func TestDiff(t *testing.T) {
	for _, c := range []struct {
		name                              string
		from, to, gains, losses, affected ring.Owners
	}{
		{"last replaced", ids(1, 2), ids(1, 3), ids(3), ids(2), ids(2, 3)},
		{"head replaced", ids(1, 2, 3), ids(4, 2, 3), ids(4), ids(1), ids(1, 3, 4)},
		{"reordered", ids(1, 2, 3), ids(2, 1, 3), nil, nil, ids(1, 2)},
		{"grown", ids(1, 2), ids(1, 2, 3, 4), ids(3, 4), nil, ids(2, 3, 4)},
		{"shrunk", ids(1, 2, 3), ids(1, 2), nil, ids(3), ids(2, 3)},
		{"first owners", nil, ids(1, 2), ids(1, 2), nil, ids(1, 2)},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := ring.Diff(ring.Table{ids(4, 5), c.from}, ring.Table{ids(4, 5), c.to})
			require.Equal(t, ring.Difference{{Segment: 1, From: c.from, To: c.to}}, d)
			assert.Equal(t, c.from.Last(), d[0].Pusher())
			assert.ElementsMatch(t, c.gains, d[0].Gains())
			assert.ElementsMatch(t, c.losses, d[0].Losses())
			assert.Equal(t, len(c.gains), d.Copies())
			for _, member := range ids(0, 1, 2, 3, 4, 5) {
				assert.Equal(t, c.affected.Has(member), d.Affects(member), "%v", member)
			}
		})
	}
}

// wheel is classic consistent hashing: the sorted positions of its nodes, each
// of which is named by its position plus one.
type wheel []int

// table gives each segment to the next owners nodes clockwise.
func (w wheel) table(segments, owners int) ring.Table {
	table := make(ring.Table, segments)
	for segment := range table {
		first, _ := slices.BinarySearch(w, segment)
		for i := range min(owners, len(w)) {
			table[segment] = append(table[segment], id(w[(first+i)%len(w)]+1))
		}
	}
	return table
}

// ISPN-1000 calls a node affected if a joiner is within numOwners places of it,
// or a leaver within numOwners+1. The exact answer must lie inside that window.
func TestAffectedNodesLieInTheWindowOfISPN1000(t *testing.T) {
	const segments = 256
	eachOwners(t, func(t *testing.T, owners int, random *rand.Rand) {
		for n := 2; n <= 100; n++ {
			with := wheel(random.Perm(segments)[:n])
			slices.Sort(with)
			mover := random.IntN(n)
			without := slices.Delete(slices.Clone(with), mover, mover+1)
			large, small := with.table(segments, owners), without.table(segments, owners)

			check := func(d ring.Difference, window int) {
				require.True(t, d.Affects(id(with[mover]+1)))
				for place, position := range with {
					node := id(position + 1)
					if d.Affects(node) {
						clockwise := (place - mover + n) % n
						require.LessOrEqual(t, min(clockwise, n-clockwise), window, "%d nodes", n)
						continue
					}
					for _, move := range d {
						require.Equal(t, move.From.Has(node), move.To.Has(node), "an unaffected node gains or invalidates")
						require.False(t, move.Pusher() == node && len(move.Gains()) > 0, "an unaffected node pushes")
					}
				}
			}
			check(ring.Diff(small, large), owners)
			check(ring.Diff(large, small), owners+1)
		}
	})
}
