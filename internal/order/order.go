// Package order sorts: long lists of records in little time, and other lists in little code.
package order

import (
	"math"
	"math/bits"
	"slices"
	"sort"
)

const (
	minDealt = 64 // items; fewer are only compared
	maxWidth = 18 // bits of a pile's number
)

// Stable sorts items in place, and returns them. It is slower than [slices.SortStableFunc],
// which adds some 20 KB to a game for each type that it sorts, so it is for where time does not matter.
func Stable[T any](items []T, compare func(a, b T) int) []T {
	sort.SliceStable(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
	return items
}

// Sorted returns items in the order of compare, and may reuse their memory. key
// must agree with compare wherever two keys differ.
//
// It deals the items into piles by key. Keys that are evenly spread, as SaveIDs
// are, leave very little to compare, and others cost no more than a plain sort.
func Sorted[T any](items []T, key func(*T) uint64, compare func(a, b T) int) []T {
	if len(items) < minDealt {
		slices.SortFunc(items, compare)
		return items
	}
	keys := make([]uint64, len(items))
	low, high := uint64(math.MaxUint64), uint64(0)
	for i := range items {
		keys[i] = key(&items[i])
		low, high = min(low, keys[i]), max(high, keys[i])
	}
	width := min(bits.Len(uint(len(items))), maxWidth)
	shift := max(bits.Len64(high-low)-width, 0)
	next := make([]uint32, 1<<width+1)
	for i := range keys {
		keys[i] = (keys[i] - low) >> shift
		next[keys[i]+1]++
	}
	for pile := 1; pile < len(next); pile++ {
		next[pile] += next[pile-1]
	}
	sorted := make([]T, len(items))
	for i, pile := range keys {
		sorted[next[pile]] = items[i]
		next[pile]++
	}
	start := uint32(0)
	for _, end := range next {
		if end-start > 1 {
			slices.SortFunc(sorted[start:end], compare)
		}
		start = end
	}
	return sorted
}
