package codec

import (
	"cmp"
	stdencoding "encoding"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// shape is a Go type as the codec sees it.
type shape struct {
	typ       reflect.Type
	opaque    bool    // it has a marshaler of its own
	key, elem *shape  // of a map, slice, array or pointer
	fields    []field // of a struct, with those of embedded structs among them
	byKey     map[string]*field
	toArray   bool    // the struct is stored as a list, without names
	faults    []fault // why values of this very type would not be saved whole

	unbounded bool // its values can nest to any depth
	hasArray  bool // it holds a fixed array, which the decoder would cut to fit
}

// field is a saved field of a struct.
type field struct {
	goName  string // with the embedded structs on the way: "Body.Mass"
	key     []byte // its encoded name
	index   []int
	omitted bool // when empty or zero
	shape   *shape
}

// fault is a reason to refuse a type, or one of its fields.
type fault struct{ field, why string }

var (
	shapes   sync.Map // reflect.Type to *shape
	cborPair = [2]reflect.Type{reflect.TypeFor[cbor.Marshaler](), reflect.TypeFor[cbor.Unmarshaler]()}
	rawPair  = [2]reflect.Type{reflect.TypeFor[stdencoding.BinaryMarshaler](), reflect.TypeFor[stdencoding.BinaryUnmarshaler]()}
)

func shapeOf(t reflect.Type) *shape {
	if s, known := shapes.Load(t); known {
		return s.(*shape)
	}
	b := shapeBuilder{seen: map[reflect.Type]*shape{}, open: map[*shape]bool{}}
	s := b.build(t)
	// In a recursive type, a part may have been finished before the whole.
	for _, part := range b.seen {
		part.hasArray = part.hasArray || part.unbounded && s.hasArray
	}
	shapes.Store(t, s)
	return s
}

type shapeBuilder struct {
	seen map[reflect.Type]*shape
	open map[*shape]bool // being built: to meet one again is recursion
}

func (b *shapeBuilder) build(t reflect.Type) *shape {
	if s := b.seen[t]; s != nil {
		s.unbounded = s.unbounded || b.open[s]
		return s
	}
	s := &shape{typ: t}
	b.seen[t], b.open[s] = s, true
	defer delete(b.open, s)
	if s.findMarshaler(); s.opaque {
		return s
	}
	switch t.Kind() {
	case reflect.Map:
		s.key, s.elem = b.part(s, t.Key()), b.part(s, t.Elem())
	case reflect.Pointer, reflect.Slice, reflect.Array:
		s.hasArray = t.Kind() == reflect.Array
		s.elem = b.part(s, t.Elem())
	case reflect.Struct:
		b.addFields(s, t, "", nil, []reflect.Type{t})
		s.indexFields()
	case reflect.Interface:
		s.unbounded = true
		s.refuse("", "is an interface, whose concrete type a save cannot restore: use a struct with a field for each case")
	case reflect.Func, reflect.Chan, reflect.Complex64, reflect.Complex128, reflect.Uintptr, reflect.UnsafePointer:
		s.refuse("", "is a "+t.Kind().String()+`, which cannot be saved: keep it in an unexported field tagged reprise:"transient"`)
	}
	return s
}

// part builds the shape of something that whole holds.
func (b *shapeBuilder) part(whole *shape, t reflect.Type) *shape {
	s := b.build(t)
	whole.unbounded = whole.unbounded || s.unbounded
	whole.hasArray = whole.hasArray || s.hasArray
	return s
}

func (s *shape) refuse(field, why string) { s.faults = append(s.faults, fault{field, why}) }

// findMarshaler makes s opaque if the codec would call a method of the type.
func (s *shape) findMarshaler() {
	pointer := reflect.PointerTo(s.typ)
	for _, pair := range [][2]reflect.Type{cborPair, rawPair} {
		writes, reads := pointer.Implements(pair[0]), pointer.Implements(pair[1])
		if writes != reads {
			s.refuse("", "needs both "+pair[0].Method(0).Name+" and "+pair[1].Method(0).Name+", or neither")
		}
		if writes {
			s.opaque = true
			s.unbounded = pair == cborPair && !isIDType(s.typ)
			s.checkPromotion(pair[0])
			return
		}
	}
	s.opaque = s.typ.PkgPath() == "math/big" && s.typ.Name() == "Int" // built into the codec
}

// checkPromotion refuses a struct that inherits its marshaler from an embedded
// field, since that method writes none of the other fields.
func (s *shape) checkPromotion(marshaler reflect.Type) {
	if s.typ.Kind() != reflect.Struct {
		return
	}
	saved, donor := 0, ""
	for f := range s.typ.Fields() {
		if f.Name != "_" && !transient(f) {
			saved++
		}
		if f.Anonymous && (f.Type.Implements(marshaler) || reflect.PointerTo(f.Type).Implements(marshaler)) {
			donor = f.Name
			if f.Type.Kind() == reflect.Pointer || f.Type.Kind() == reflect.Interface {
				saved++ // the method would be called on nil
			}
		}
	}
	if donor != "" && saved > 1 {
		s.refuse(donor, "is embedded, so its "+marshaler.Method(0).Name+" would stand in for the whole struct: give the field a name")
	}
}

func transient(f reflect.StructField) bool { return f.Tag.Get("reprise") == "transient" }

// addFields adds the fields of t, which is s's type or is embedded in it.
func (b *shapeBuilder) addFields(s *shape, t reflect.Type, prefix string, index []int, embedding []reflect.Type) {
	for f := range t.Fields() {
		tag := cmp.Or(f.Tag.Get("cbor"), f.Tag.Get("json"))
		options := strings.Split(tag, ",")
		name, options := options[0], options[1:]
		goName, at := prefix+f.Name, slices.Concat(index, f.Index)
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		embedded := f.Anonymous && inner.Kind() == reflect.Struct
		skipped := tag == "-" || !f.IsExported() && !embedded
		switch {
		case f.Name == "_":
			s.toArray = s.toArray || slices.Contains(options, "toarray")
			continue
		case skipped && transient(f):
			continue
		case tag == "-":
			s.refuse(goName, `is tagged "-", so it would not be saved: remove the tag, or add reprise:"transient"`)
			continue
		case skipped:
			s.refuse(goName, `is unexported, so it would not be saved: export it, or tag it reprise:"transient"`)
			continue
		case transient(f):
			s.refuse(goName, `is transient but would be saved: make it an unexported field, or add the tag cbor:"-"`)
		case embedded && !f.IsExported() && (inner != f.Type || name != ""):
			s.refuse(goName, "embeds an unexported type in a way that a load cannot set: give the field an exported name")
		}
		switch {
		case !embedded || name != "":
			s.fields = append(s.fields, field{
				goName:  goName,
				key:     fieldKey(cmp.Or(name, f.Name), slices.Contains(options, "keyasint")),
				index:   at,
				omitted: slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero"),
				shape:   b.part(s, f.Type),
			})
		case slices.Contains(embedding, inner):
			s.refuse(goName, "embeds its own type, so it would not be saved: give the field a name")
		default:
			b.addFields(s, inner, goName+".", at, append(slices.Clip(embedding), inner))
		}
	}
}

func fieldKey(name string, asInt bool) []byte {
	if n, err := strconv.ParseInt(name, 10, 64); asInt && err == nil {
		return must(encoding.Marshal(n))
	}
	return appendString(nil, majorText, name)
}

func (s *shape) indexFields() {
	s.byKey = make(map[string]*field, len(s.fields))
	for i := range s.fields {
		f := &s.fields[i]
		if other := s.field(f.key); other != nil {
			s.refuse(f.goName, "is saved under the same name as "+other.goName+", so one would be lost: rename either")
		}
		s.byKey[string(f.key)] = f
	}
}

func (s *shape) field(key []byte) *field { return s.byKey[string(key)] }

// pointee returns the shape behind any pointers.
func (s *shape) pointee() *shape {
	for steps := 0; s.typ.Kind() == reflect.Pointer && steps < MaxDepth; steps++ {
		s = s.elem
	}
	return s
}

// within reports whether no path through v is longer than steps.
func (s *shape) within(v reflect.Value, steps int) bool {
	if !s.unbounded || s.opaque {
		return true
	}
	if steps--; steps < 0 {
		return false
	}
	switch v.Kind() {
	case reflect.Interface:
		return v.IsNil() || shapeOf(v.Elem().Type()).within(v.Elem(), steps)
	case reflect.Pointer:
		return v.IsNil() || s.elem.within(v.Elem(), steps)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			if !s.elem.within(v.Index(i), steps) {
				return false
			}
		}
	case reflect.Map:
		for pairs := v.MapRange(); pairs.Next(); {
			if !s.key.within(pairs.Key(), steps) || !s.elem.within(pairs.Value(), steps) {
				return false
			}
		}
	case reflect.Struct:
		for _, f := range s.fields {
			if value, err := v.FieldByIndexErr(f.index); err == nil && !f.shape.within(value, steps) {
				return false
			}
		}
	}
	return true
}
