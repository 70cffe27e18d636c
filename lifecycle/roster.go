package lifecycle

import (
	"cmp"
	"slices"
)

// roster is an ordered list of components that may change while it is walked.
// Adding and removing cost O(1), amortized; a walk pays for any sorting.
type roster struct {
	order    Hook
	list     []*component
	removed  int
	unsorted bool
}

func (r *roster) add(c *component) {
	if n := len(r.list); n > 0 && compareFor(r.order, r.list[n-1], c) > 0 {
		r.unsorted = true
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
	if r.unsorted {
		r.tidy()
	}
	for r.removed > 0 && !r.list[0].active() {
		r.list, r.removed = r.list[1:], r.removed-1
	}
	return r.list
}

// tidy makes a new list, since a walk may be using the old one.
func (r *roster) tidy() {
	active := make([]*component, 0, r.count()*5/4)
	for _, c := range r.list {
		if c.active() {
			active = append(active, c)
		}
	}
	r.list = active
	if r.unsorted {
		sortFor(r.order, r.list)
	}
	r.removed, r.unsorted = 0, false
}

func sortFor(hook Hook, components []*component) {
	slices.SortFunc(components, func(a, b *component) int { return compareFor(hook, a, b) })
}

func compareFor(hook Hook, a, b *component) int {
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
