package order_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/order"
)

func TestSortedAgreesWithAPlainSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		items, spread, coarse := make([]uint64, r.IntN(2000)), r.IntN(65), r.IntN(65)
		for i := range items {
			if items[i] = r.Uint64() >> spread; r.IntN(500) == 0 {
				items[i] = r.Uint64()
			}
		}
		want := slices.Sorted(slices.Values(items))
		got := order.Sorted(items, func(n *uint64) uint64 { return *n >> coarse }, cmp.Compare[uint64])
		require.True(t, slices.Equal(want, got), "%d items, spread %d, coarse %d", len(items), spread, coarse)
	}
}
