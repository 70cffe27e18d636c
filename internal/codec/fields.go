package codec

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/order"
)

// field is a saved field of a struct.
type field struct {
	goName string  // "Body.Mass", for one of an embedded struct
	offset uintptr // from the outermost struct
	plan   *Plan
	key    string // its encoded name or number
	rank   int    // of two fields with one key, the lower rank hides the other

	former []string // the keys that it once had

	empty, zero func(place) bool // set if it is tagged omitempty, or omitzero

	// inlined is set for an embedded pointer. Slots and logs of format 1 have the
	// fields behind it among the struct's own, under these keys.
	inlined []string
}

// holds reports whether an offset of the outermost struct lies in the field.
func (f *field) holds(offset uintptr) bool {
	return offset >= f.offset && offset-f.offset < f.plan.size
}

// embedded returns the offset of a struct that is embedded in p, if there is one of that type.
func (p *Plan) embedded(want *Plan) (offset uintptr, ok bool) {
	for _, e := range p.embeds {
		if e.plan.index == want.index {
			return e.offset, true
		}
	}
	return 0, false
}

// storage is what a member's declaration and tags say about saving it.
type storage struct {
	tag, name string
	options   []string
	skipped   bool
	embedded  *Plan // the struct that it embeds, by value or by pointer
}

func (m *member) storage() (s storage) {
	s.tag = cmp.Or(m.Tag.Get("cbor"), m.Tag.Get("json"))
	options := strings.Split(s.tag, ",")
	s.name, s.options = options[0], options[1:]
	inner := m.plan
	if m.Type.Kind() == reflect.Pointer {
		inner = inner.elem
	}
	isStruct := m.Anonymous && inner.typ.Kind() == reflect.Struct
	if s.skipped = s.tag == "-" || !m.IsExported() && !isStruct; isStruct && s.name == "" {
		s.embedded = inner
	}
	return s
}

func (s *storage) key(m *member) string {
	name := cmp.Or(s.name, m.Name)
	if n, err := strconv.ParseInt(name, 10, 64); err == nil && slices.Contains(s.options, "keyasint") {
		return string(appendInt(nil, n))
	}
	return string(appendString(nil, majorText, name))
}

func (p *Plan) planFields() {
	p.toArray = slices.ContainsFunc(p.members, func(m member) bool { return m.Name == "_" && slices.Contains(m.storage().options, "toarray") })
	p.addFields(p, field{rank: 2})
	p.dropHiddenFields()
	p.checkFormerKeys()
	if p.toArray = p.toArray && !p.embedsPointer(); !p.toArray {
		order.Stable(p.fields, func(a, b field) int { return cmp.Compare(a.key, b.key) })
	}
}

// addFields adds the members of p's own struct, or of one that is embedded in it at the given position.
func (p *Plan) addFields(of *Plan, position field) {
	for _, m := range of.members {
		s := m.storage()
		f := field{goName: position.goName + m.Name, offset: position.offset + m.Offset, plan: m.plan, key: s.key(&m), rank: position.rank}
		if why := m.tagFault(); why != "" {
			p.refuse(f.goName, why)
		}
		if f.former, p.removed = m.keys("was"), append(p.removed, m.keys("removed")...); m.Name == "_" {
			continue
		}
		why := s.fault(&m)
		if why != "" {
			p.refuse(f.goName, why)
		}
		switch {
		case s.skipped || why != "":
			p.traits |= partlySaved
		case s.embedded == m.plan:
			f.goName, f.rank = f.goName+".", f.rank+2
			p.embeds = append(p.embeds, f)
			p.addFields(m.plan, f)
		default:
			if s.embedded != nil {
				f.nameEmbeddedPointer(&m, of, p)
			}
			if s.tag != "" {
				f.rank--
			}
			p.planOmission(&f, s.options)
			p.fields = append(p.fields, f)
		}
	}
}

// fault says why a member would not come back from a save, or is empty.
func (s *storage) fault(m *member) string {
	switch advice := adviceFor(m.plan.pointee().typ); {
	case s.skipped && m.transient():
		return ""
	case advice != "" && !m.transient():
		return advice
	case s.tag == "-":
		return `is tagged "-", so it would not be saved: remove the tag, or add reprise:"transient"`
	case s.skipped:
		return `is unexported, so it would not be saved: export it, or tag it reprise:"transient"`
	case m.transient():
		return `is transient but would be saved: make it an unexported field, or add the tag cbor:"-"`
	case s.name == farName:
		return "is saved under the name " + farName + ", which is reserved: choose another"
	}
	return ""
}

// nameEmbeddedPointer stores an embedded pointer as a field, so that it can be nil or shared.
func (f *field) nameEmbeddedPointer(m *member, outer ...*Plan) {
	f.inlined = append([]string{}, m.plan.elem.inlinedKeys(outer)...)
	if slices.Contains(outer[len(outer)-1].inlinedKeys(nil), f.key) {
		f.key = string(appendString(nil, majorText, "*"+m.Name))
	}
}

// inlinedKeys returns the keys that a struct has in format 1, as they are declared.
func (p *Plan) inlinedKeys(outer []*Plan) (keys []string) {
	if slices.Contains(outer, p) {
		return nil
	}
	for _, m := range p.members {
		switch s := m.storage(); {
		case s.skipped:
		case s.embedded != nil:
			keys = append(keys, s.embedded.inlinedKeys(append(slices.Clip(outer), p))...)
		default:
			keys = append(keys, s.key(&m))
		}
	}
	return keys
}

func (p *Plan) embedsPointer() bool {
	return slices.ContainsFunc(p.fields, func(f field) bool { return f.inlined != nil })
}

// dropHiddenFields settles clashes of keys as encoding/json does: the field that
// is embedded least deeply wins, then one with a tag, and otherwise none.
func (p *Plan) dropHiddenFields() {
	all := p.fields
	p.fields = nil
	for i, f := range all {
		hidden := false
		for j, other := range all {
			if j != i && other.key == f.key {
				hidden = hidden || other.rank <= f.rank
				if j < i {
					p.refuse(f.goName, "is saved under the same name as "+other.goName+", so one would be lost: rename either")
				}
			}
		}
		if !hidden {
			p.fields = append(p.fields, f)
		}
	}
}

// find returns the index of the field whose key starts data, or -1, and what
// follows the key. It looks first at the field with the given index.
func (p *Plan) find(data []byte, index int) (found int, rest []byte) {
	for range p.fields {
		if index == len(p.fields) {
			index = 0
		}
		if key := p.fields[index].key; len(data) >= len(key) && string(data[:len(key)]) == key {
			return index, data[len(key):]
		}
		index++
	}
	key, rest := split(data)
	if h, name := readHead(key); h.major != majorSimple && !shortestHead(key) { // another writer's spelling
		found, _ = p.find(append(appendHead(nil, h.major, h.arg), name...), 0)
		return found, rest
	}
	return -1, rest
}
