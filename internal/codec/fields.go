package codec

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// field is a saved field of a struct.
type field struct {
	route
	plan *Plan
	key  string // its encoded name or number
	rank int    // of two fields with one key, the lower rank hides the other

	empty, zero func(place) bool // set if it is tagged omitempty, or omitzero
}

// route leads from a struct to one of its fields, through any embedded structs.
type route struct {
	goName string  // "Body.Mass"
	hops   []hop   // the embedded pointers on the way
	offset uintptr // from the struct, or from where the last hop leads
}

type hop struct {
	offset uintptr
	to     *Plan
}

// in returns the field's place in a struct, or nil if an embedded pointer is nil.
func (r *route) in(at place) place {
	for _, h := range r.hops {
		if at = *as[place](at.plus(h.offset)); at.isNil() {
			return at
		}
	}
	return at.plus(r.offset)
}

// makeIn is in for a decoder, which fills the embedded pointers that are nil.
func (r *route) makeIn(at place) place {
	for _, h := range r.hops {
		at = h.to.follow(at.plus(h.offset))
	}
	return at.plus(r.offset)
}

func (b *planner) planStruct(p *Plan) {
	blank, _ := p.typ.FieldByName("_")
	p.form, p.toArray = formStruct, slices.Contains(strings.Split(blank.Tag.Get("cbor"), ",")[1:], "toarray")
	b.addFields(p, route{}, []reflect.Type{p.typ})
	p.dropHiddenFields()
	if !p.toArray {
		slices.SortFunc(p.fields, func(a, b field) int { return cmp.Compare(a.key, b.key) })
	}
}

func transient(f reflect.StructField) bool { return f.Tag.Get("reprise") == "transient" }

// addFields adds the fields of the last struct in a chain of embedded ones,
// which starts with p's type.
func (b *planner) addFields(p *Plan, from route, chain []reflect.Type) {
	for f := range chain[len(chain)-1].Fields() {
		tag := cmp.Or(f.Tag.Get("cbor"), f.Tag.Get("json"))
		options := strings.Split(tag, ",")
		name, options := options[0], options[1:]
		r := route{from.goName + f.Name, from.hops, from.offset + f.Offset}
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		embedded := f.Anonymous && inner.Kind() == reflect.Struct
		skipped := tag == "-" || !f.IsExported() && !embedded
		switch {
		case f.Name == "_":
			continue
		case skipped && transient(f):
		case tag == "-":
			p.refuse(r.goName, `is tagged "-", so it would not be saved: remove the tag, or add reprise:"transient"`)
		case skipped:
			p.refuse(r.goName, `is unexported, so it would not be saved: export it, or tag it reprise:"transient"`)
		case transient(f):
			p.refuse(r.goName, `is transient but would be saved: make it an unexported field, or add the tag cbor:"-"`)
		case embedded && !f.IsExported() && (inner != f.Type || name != ""):
			p.refuse(r.goName, "embeds an unexported type in a way that a load cannot set: give the field an exported name")
		}
		switch {
		case skipped:
			p.traits |= inexact | partlySaved
		case !embedded || name != "":
			saved := field{route: r, plan: b.part(p, f.Type), key: fieldKey(cmp.Or(name, f.Name), options), rank: 2 * len(chain)}
			if tag != "" {
				saved.rank--
			}
			p.planOmission(&saved, options)
			p.fields = append(p.fields, saved)
		case slices.Contains(chain, inner):
			p.refuse(r.goName, "embeds its own type, so it would not be saved: give the field a name")
		default:
			if r.goName += "."; inner != f.Type {
				r.hops, r.offset = append(slices.Clip(r.hops), hop{r.offset, &Plan{typ: inner}}), 0
				p.traits |= opaque
			}
			b.addFields(p, r, append(slices.Clip(chain), inner))
		}
	}
}

func fieldKey(name string, options []string) string {
	if n, err := strconv.ParseInt(name, 10, 64); err == nil && slices.Contains(options, "keyasint") {
		return string(appendInt(nil, n))
	}
	return string(appendString(nil, majorText, name))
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
				if p.traits |= inexact; j < i {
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
