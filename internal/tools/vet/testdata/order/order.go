// Package order ranges over maps, harmlessly and not.
package order

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

var found = bus.NewEvent[string]("bag", "found")

type item struct{ wear int }

func (i *item) use() { i.wear++ }

type bag struct {
	counts  map[string]int
	weights map[string]float64
	items   map[string]*item
	refs    map[string]lifecycle.Ref[item]
	names   []string
}

func (b *bag) harmless(ctx *lifecycle.Context) bool {
	for _, weight := range b.weights {
		switch boxed := any(weight).(type) {
		case string:
			_ = boxed
		}
	}
	count, sum, most, least, any := 0, 0, 0, 0, false
	doubled, parity := map[string]int{}, map[int]int{}
	for name, n := range b.counts {
		if strings.HasPrefix(name, "_") {
			delete(b.counts, name)
			continue
		}
		count++
		sum += n * n
		sum--
		most = max(most, n)
		if n < least {
			least = n
		}
		doubled[name] = 2 * n
		parity[n%2]++
		b.weights[name] += 0.5
	}
	for name := range b.counts {
		b.names = append(b.names, name)
	}
	if len(b.names) > 1 {
		sort.Sort(sort.StringSlice(b.names))
	}
	for i := range maps.Values(b.items) {
		i.use()
		for range 3 {
			break
		}
	}
	for _, ref := range b.refs {
		if i, ok := ref.Get(ctx); ok {
			i.wear = 0
		}
	}
	for _, n := range b.counts {
		if n == 0 {
			any = true
			break
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.counts)) {
		found.Raise(ctx, name)
	}
	keys := slices.Collect(maps.Keys(b.counts))
	slices.Sort(keys)
	for _, n := range b.counts {
		if n < 0 {
			return false
		}
	}
	return any
}

func (b *bag) sameError(*lifecycle.Context) error {
	for _, n := range b.counts {
		if n < 0 {
			return errors.New("a count is negative")
		}
	}
	return nil
}

func (b *bag) harmful(ctx *lifecycle.Context, visit func(int) bool) error {
	for name := range b.counts { // want `bag.harmful depends on map order in a loop that calls found.Raise: range over slices.Sorted`
		found.Raise(ctx, name)
	}
	for name := range b.counts { // want `calls ctx.Rand\(\).IntN`
		b.counts[name] = ctx.Rand().IntN(6)
	}
	for name := range maps.Keys(b.counts) { // want `appends to b.names and does not sort it`
		b.names = append(b.names, name)
	}
	total, last, text, next, sign := 0.0, "", "", 0, 0
	for _, weight := range b.weights { // want `adds up the float total`
		total += weight
	}
	for name, weight := range b.weights { // want `sets last`
		if weight > total {
			total, last = weight, name
		}
	}
	for name := range b.counts { // want `sets text`
		text += name
	}
	for last = range b.counts { // want `keeps its last entry`
	}
	for name := range b.counts { // want `reads next while it changes`
		b.counts[name] = next
		next++
	}
	for _, n := range b.counts { // want `sets sign`
		if sign = 1; n < 0 {
			sign = -1
		}
	}
	hash := 17
	for _, n := range b.counts { // want `changes hash in two ways`
		hash ^= n
		hash *= 31
	}
	for _, n := range b.counts { // want `changes next in two ways`
		if next++; n == 0 {
			next = 0
		}
	}
	numbers, groups := map[string]int{}, map[int][]string{}
	for name := range b.counts { // want `reads numbers while it changes`
		numbers[name] = len(numbers)
	}
	for name := range b.counts { // want `reads b.counts while it changes`
		b.counts[name] += b.counts["bonus"]
	}
	for name, n := range b.counts { // want `appends to groups\[n\]`
		groups[n] = append(groups[n], name)
	}
	var out strings.Builder
	for name := range b.counts { // want `calls out.WriteString`
		_, _ = out.WriteString(name)
	}
	for _, n := range b.counts { // want `calls visit`
		_ = visit(n)
	}
	for name := range b.counts { // want `stops at the first entry that fits`
		delete(b.counts, name)
		break
	}
	for name, n := range b.counts { // want `stops at the first entry that fits`
		if n < 0 {
			return fmt.Errorf("%s is negative", name)
		}
	}
	keys := slices.Collect(maps.Keys(b.counts)) // want `depends on map order through maps.Keys`
	found.Raise(ctx, keys[sign]+last)
	slices.Sort(keys)
	return nil
}

func anyKey[M ~map[K]V, K comparable, V any](_ *lifecycle.Context, m M) (key K) {
	for k := range m { // want `stops at the first entry that fits`
		return k
	}
	return key
}
