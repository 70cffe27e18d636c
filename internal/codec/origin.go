package codec

import (
	"bytes"
	"iter"
	"slices"
)

// A migration or conversion gives a value with every field, even those that were added
// after it was written. This file has the means to tell such a field from one
// that the recording speaks for, by trying the migration on altered data.

// Origin is what a migrated value was made from.
type Origin struct {
	// Names are those in the recorded data.
	Names Names
	// Loud is what the migration makes of the [Loud] form of that data.
	Loud []byte
}

// unfed returns a test for the fields to which a migration carries nothing: they are zero
// whether or not the recorded values are, and the recording has no field of their name.
func (o *Origin) unfed(p *Plan, migrated []byte) func(*field, []byte) bool {
	fed, zeros := map[*field]bool{}, map[*field][]byte{}
	survey := aligner{everyItem: true, lacks: func(f *field, stored []byte) bool {
		if zeros[f] == nil {
			var e encoder
			zeros[f], _ = e.appendChecked(nil, f.plan, f.plan.make(1).first)
		}
		fed[f] = fed[f] || f.optional() || f.inlined != nil || !bytes.Equal(stored, zeros[f]) ||
			o.Names[f.key] || slices.ContainsFunc(f.former, func(key string) bool { return o.Names[key] })
		return false
	}}
	survey.whole(p, migrated, place{})
	survey.whole(p, o.Loud, place{})
	return func(f *field, _ []byte) bool { return !fed[f] }
}

// Names is a set of the encoded keys of maps and structs.
type Names map[string]bool

// Add adds the keys of a valid state, at any depth.
func (n Names) Add(item []byte) {
	switch item = pointee(item); majorOf(item) {
	case majorMap:
		for _, e := range entriesOf(item) {
			n[string(e.key)] = true
			n.Add(e.value)
		}
	case majorArray, majorTag:
		l, _ := openList(item)
		if l.table != nil {
			l.count = min(l.count, 1) // they all have its shape
		}
		for i := range l.count {
			n.Add(l.item(nil, i))
		}
	}
}

// loudForms are the least changes to the values that are zero.
var loudForms = map[string]string{"\x00": "\x01", "\xf4": "\xf5", "\x60": "\x611", "\xf9\x00\x00": "\xf9\x3c\x00"}

// Loud returns a valid state with 1 for each number that is 0, true for false, and "1" for "".
func Loud(item []byte) []byte {
	if loud, ok := loudForms[string(item)]; ok {
		return []byte(loud)
	}
	if hasPrefix(item, pointerPrefix) {
		return append([]byte(pointerPrefix), Loud(item[len(pointerPrefix):])...)
	}
	switch majorOf(item) {
	case majorMap:
		entries := entriesOf(item)
		for i := range entries {
			entries[i].value = Loud(entries[i].value)
		}
		return appendMap(nil, entries)
	case majorArray, majorTag:
		if l, ok := openList(item); ok {
			loud := appendHead(nil, majorArray, uint64(l.count))
			for i := range l.count {
				loud = append(loud, Loud(l.item(nil, i))...)
			}
			return loud
		}
	}
	return item
}

// Without yields the key of each field of a valid state, and the state without that field. It passes
// over the fields that hold nothing, and those with one of the given names.
func Without(state []byte, except Names) iter.Seq2[string, func() []byte] {
	return func(yield func(string, func() []byte) bool) {
		if majorOf(state) != majorMap {
			return
		}
		entries := entriesOf(state)
		for i, e := range entries {
			rest := func() []byte { return appendMap(nil, slices.Concat(entries[:i], entries[i+1:])) }
			if !except[string(e.key)] && !isBlank(e.value) && !yield(string(e.key), rest) {
				return
			}
		}
	}
}

func isBlank(item []byte) bool {
	switch majorOf(item) {
	case majorMap:
		return !slices.ContainsFunc(entriesOf(item), func(e entry) bool { return !isBlank(e.value) })
	case majorArray:
		return !slices.ContainsFunc(itemsOf(item), func(item []byte) bool { return !isBlank(item) })
	}
	_, zero := loudForms[string(item)]
	return zero || item[0] == cborNull || isID(item) && len(bytes.TrimRight(item, "\x00")) <= len(IDPrefix)
}

// AddFormer adds the names that a struct's tags say are renamed or removed.
func (n Names) AddFormer(p *Plan) {
	for _, key := range p.removed {
		n[key] = true
	}
	for _, f := range p.fields {
		for _, key := range f.former {
			n[key] = true
		}
	}
}
