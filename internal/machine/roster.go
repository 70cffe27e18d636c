package machine

import (
	"cmp"
	"slices"

	"github.com/reprise/reprise/lifecycle"
)

// roster is an ordered list of components that may change while it is walked.
// Adding and removing cost O(1), amortized; a walk pays for any sorting.
type roster struct {
	order    lifecycle.Hook
	list     []*component
	removed  int
	unsorted int // members at the end of list that may be out of order
}

func (r *roster) add(c *component) {
	if n := len(r.list); r.unsorted > 0 || n > 0 && compareFor(r.order, r.list[n-1], c) > 0 {
		r.unsorted++
	}
	r.list = push(r.list, c)
}

// dropped tells the roster that one of its members has stopped being active.
func (r *roster) dropped() {
	if r.removed++; r.removed > len(r.list)/2 {
		r.tidy()
	}
}

func (r *roster) count() int { return len(r.list) - r.removed }

// inOrder returns the members as they are now, and the first is active. Later
// changes leave the slice alone, so a walk must skip those that are not.
func (r *roster) inOrder() []*component {
	if r.unsorted > 0 {
		r.tidy()
	}
	for r.removed > 0 && !r.list[0].active() {
		r.list, r.removed = r.list[1:], r.removed-1
	}
	return r.list
}

// tidy makes a new list, since a walk may be using the old one.
func (r *roster) tidy() {
	sorted, late := r.list[:len(r.list)-r.unsorted], slices.Clone(r.list[len(r.list)-r.unsorted:])
	sortFor(r.order, late)
	merged := make([]*component, 0, r.count()*5/4)
	keep := func(components ...*component) {
		for _, c := range components {
			if c.active() {
				merged = append(merged, c)
			}
		}
	}
	for _, c := range late {
		at, _ := slices.BinarySearchFunc(sorted, c, func(a, b *component) int { return compareFor(r.order, a, b) })
		keep(sorted[:at]...)
		keep(c)
		sorted = sorted[at:]
	}
	keep(sorted...)
	r.list, r.removed, r.unsorted = merged, 0, 0
}

func sortFor(hook lifecycle.Hook, components []*component) {
	slices.SortFunc(components, func(a, b *component) int { return compareFor(hook, a, b) })
}

func compareFor(hook lifecycle.Hook, a, b *component) int {
	if a.kind != b.kind {
		if by := a.kind.rank[hook].compare(b.kind.rank[hook]); by != 0 {
			return by
		}
	}
	return compareOrder(a, b)
}

// compareOrder goes by registration.
func compareOrder(a, b *component) int {
	if a.Order != b.Order {
		return cmp.Compare(a.Order, b.Order)
	}
	return a.ID.Compare(b.ID)
}
