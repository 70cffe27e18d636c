package explore

import (
	"cmp"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/state"
)

// A look costs the same however large the game is.
const (
	lookEnds   = 3   // components of a type, and items of a list, at each end
	lookKeys   = 32  // a larger map is only counted
	lookDepth  = 6   // of pointers, lists and structs
	lookValues = 256 // in one component
	// roughValues is how many different texts, or mixtures of a component's fields, are told apart.
	roughValues = 256
)

// mark is one fact about a state: that a field has roughly some value, say. A state with an unseen mark is new.
type mark struct{ about, value uint64 }

func (m mark) key() uint64 { return mix(m.about, m.value) }

// sight is a value in the game's state, from which a payload may be made.
type sight struct {
	field uint64 // the hash of its name, in lower case
	value reflect.Value
}

// looker samples the components' state. It reads the live values, since encoding them would cost by their size.
type looker struct {
	marks   []mark
	sights  []sight
	fields  map[reflect.Type][]field
	left    int    // values that it may still look at in this component
	mixture uint64 // of the component's fields, and the loaded scenes
}

type field struct {
	index int
	name  uint64
}

func (l *looker) look(host *machine.Host) {
	l.marks, l.sights = l.marks[:0], l.sights[:0]
	var about, setting uint64
	for _, scene := range host.Loaded() {
		setting = mix(setting, xxh3.HashString(scene))
	}
	l.marks = append(l.marks, mark{value: setting})
	host.Sample(lookEnds, func(typ string, running int) {
		about = xxh3.HashString(typ)
		l.marks = append(l.marks, mark{about, roughly(uint64(running))})
	}, func(id state.SaveID, value any) {
		l.left, l.mixture = lookValues, setting
		l.sights = append(l.sights, sight{value: reflect.ValueOf(id)})
		l.walk(reflect.ValueOf(value).Elem(), mix(about, 1), 0, 0)
		l.marks = append(l.marks, mark{mix(about, 2), l.mixture % roughValues})
	})
}

// walk looks at a value. about stands for its path, in which all the items of a list are alike.
func (l *looker) walk(v reflect.Value, about, name uint64, depth int) {
	if l.left--; l.left < 0 || depth > lookDepth {
		return
	}
	if v.CanInterface() {
		l.sights = append(l.sights, sight{name, v})
	}
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		l.note(about, bit(v.Bool()), bit(v.Bool()))
	case v.CanInt():
		n := v.Int()
		size := uint64(max(n, -n))
		l.note(about, roughly(size)<<1|bit(n < 0), min(size, 3))
	case v.CanUint():
		l.note(about, roughly(v.Uint()), min(v.Uint(), 3))
	case v.CanFloat():
		l.note(about, roughFloat(v.Float()), 0)
	case kind == reflect.String:
		l.note(about, xxh3.HashString(v.String())%roughValues, bit(v.Len() > 0))
	case v.Type() == idType:
		l.note(about, bit(v.IsZero()), bit(v.IsZero()))
	case kind == reflect.Struct:
		for _, f := range l.fieldsOf(v.Type()) {
			l.walk(v.Field(f.index), mix(about, f.name), f.name, depth+1)
		}
	case kind == reflect.Pointer, kind == reflect.Interface:
		if l.note(about, bit(v.IsNil()), bit(v.IsNil())); !v.IsNil() {
			l.walk(v.Elem(), mix(about, xxh3.HashString(v.Elem().Type().Name())), name, depth+1)
		}
	case kind == reflect.Slice, kind == reflect.Array:
		l.note(about, roughly(uint64(v.Len())), uint64(min(v.Len(), 3)))
		for i := 0; i < v.Len(); i++ {
			if i == lookEnds {
				i = max(i, v.Len()-lookEnds)
			}
			l.walk(v.Index(i), mix(about, 0), name, depth+1)
		}
	case kind == reflect.Map:
		l.note(about, roughly(uint64(v.Len())), uint64(min(v.Len(), 3)))
		for _, key := range sortedKeys(v) {
			l.walk(key, mix(about, 1), name, depth+1)
			l.walk(v.MapIndex(key), mix(about, 0), name, depth+1)
		}
	}
}

var idType = reflect.TypeFor[state.SaveID]()

// note adds a mark, and a rougher value still to the mixture.
func (l *looker) note(about, value, rougher uint64) {
	l.marks = append(l.marks, mark{about, value})
	l.mixture += mix(about, rougher)
}

// fieldsOf returns the fields of a struct that can be saved or sent.
func (l *looker) fieldsOf(t reflect.Type) []field {
	fields, ok := l.fields[t]
	if !ok {
		for i := range t.NumField() {
			if f := t.Field(i); f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct {
				fields = append(fields, field{i, xxh3.HashString(strings.ToLower(f.Name))})
			}
		}
		l.fields[t] = fields
	}
	return fields
}

// sortedKeys returns the keys of a small map, or none if they have no order.
func sortedKeys(m reflect.Value) []reflect.Value {
	if m.Len() == 0 || m.Len() > lookKeys {
		return nil
	}
	keys := m.MapKeys()
	switch first := keys[0]; {
	case first.Kind() == reflect.String:
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
	case first.CanInt():
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.Int(), b.Int()) })
	case first.CanUint():
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.Uint(), b.Uint()) })
	default:
		return nil
	}
	return keys
}

// roughly keeps the first four bits of a number, and its length.
func roughly(n uint64) uint64 {
	extra := max(bits.Len64(n)-4, 0)
	return uint64(extra)<<4 | n>>extra
}

// roughFloat keeps the sign, the exponent and two more bits. All small numbers are alike.
func roughFloat(f float64) uint64 {
	if f != 0 && math.Abs(f) < 1.0/16 {
		f = math.Copysign(1.0/32, f)
	}
	return math.Float64bits(f) >> 50
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
