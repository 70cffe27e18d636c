package codec

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Shape is how the values of a type are stored, as plain data. It has none of the
// names of Go types, and leads back to itself if the type is recursive.
type Shape struct {
	Kind      Kind
	Len       int      // of an array
	Key, Elem *Shape   // of a map, list, array or pointer
	Fields    []Member // of a struct or tuple, or the cases of an interface
	Removed   []string
	Spelled   bool // a value is stored as text, and as its Kind only if it has no spelling
	Constants []Constant

	// The rest is known only of this build's own shapes.
	Go        reflect.Type
	Wrapper   reflect.Type // the type whose MarshalState gives a Go, or nil
	TakesRest bool         // it is a payload's struct with a field for unknown members
}

// Kind is a way of being stored. Those of numbers are Go's names, such as "int8".
type Kind string

// The kinds that are not numbers.
const (
	KindBool     Kind = "bool"
	KindString   Kind = "string"
	KindID       Kind = "id"
	KindTime     Kind = "time"
	KindDuration Kind = "duration"
	KindList     Kind = "list"
	KindArray    Kind = "array"
	KindMap      Kind = "map"
	KindPointer  Kind = "pointer"
	KindStruct   Kind = "struct"
	KindTuple    Kind = "tuple" // a struct that is stored as a list
	KindCases    Kind = "cases"
	KindText     Kind = "text"  // a spelling, with no other form
	KindBytes    Kind = "bytes" // in a payload
	KindAny      Kind = "any"   // in a payload
	KindBigInt   Kind = "bigint"
	KindPCG      Kind = "pcg"
	KindCustom   Kind = "custom" // only its own marshaler knows
)

// Member is a field of a struct, or a case of an interface.
type Member struct {
	Name             string // as it is stored. A key that is a number is "[3]"
	Shape            *Shape
	Was              []string
	Required, Quoted bool // in a payload

	// The rest is known only of this build's own shapes.
	Go      reflect.StructField
	Exact   bool // its name matches in no other letter case
	Omitted bool // a payload leaves it out when it is empty
	Inlined bool // it is an embedded pointer, whose fields may be stored among the struct's own
}

// Constant is a value of a type that means something by itself. Its values are Go literals.
type Constant struct {
	Name    string // empty for a spelling that no constant has
	Stored  string
	Retired bool // the name is gone, and no other may take its value

	// The rest is known only of this build's own shapes.
	Value    string
	Unstored bool // it is a count or a limit, which may change
}

// Integer returns the size of a kind of whole number, or 0 for any other kind.
func (k Kind) Integer() (bits int, signed bool) {
	if k == KindDuration {
		return 64, true
	}
	name, unsigned := strings.CutPrefix(string(k), "u")
	return integerBits[name], !unsigned
}

var integerBits = map[string]int{"int8": 8, "int16": 16, "int32": 32, "int64": 64}

// IsFloat reports whether the kind is float32 or float64.
func (k Kind) IsFloat() bool { return k == "float32" || k == "float64" }

// Shape describes the state of the plan's type. A wrapper has the shape of its data.
func (p *Plan) Shape() *Shape { return p.shape(map[*Plan]*Shape{}) }

func (p *Plan) shape(seen map[*Plan]*Shape) *Shape {
	if s := seen[p]; s != nil {
		return s
	}
	s := &Shape{Go: p.typ, Kind: KindCustom}
	seen[p] = s
	for steps := 0; p.form == formWrapper && steps < MaxDepth; steps++ {
		p, s.Go, s.Wrapper = p.plain, p.plain.typ, cmp.Or(s.Wrapper, p.typ)
	}
	if s.Spelled = p.form == formSpelled; s.Spelled {
		if p = p.plain; p.is(faulty) {
			s.Kind = KindText
			return s
		}
	}
	switch p.form {
	case formForeign, formWrapper:
		s.Kind = p.foreignKind()
	case formID:
		s.Kind = KindID
	case formTime:
		s.Kind = KindTime
	case formStruct:
		if s.Kind, s.Removed = KindStruct, keyNames(p.removed); p.toArray {
			s.Kind = KindTuple
		}
		for _, f := range p.fields {
			declared, _ := p.typ.FieldByName(f.goName[strings.LastIndexByte(f.goName, '.')+1:])
			s.Fields = append(s.Fields, Member{Name: keyName(f.key), Shape: f.plan.shape(seen), Was: keyNames(f.former), Go: declared, Inlined: f.inlined != nil})
		}
	case formInterface:
		s.Kind, s.Fields = KindCases, p.caseFields(func(c *variant) *Shape { return c.plan.shape(seen) })
	default:
		if s.Kind, s.Len = goKind(p.typ); p.key != nil {
			s.Key = p.key.shape(seen)
		}
		if p.elem != nil {
			s.Elem = p.elem.shape(seen)
		}
	}
	return s
}

func (p *Plan) foreignKind() Kind {
	switch p.typ {
	case reflect.TypeFor[big.Int]():
		return KindBigInt
	case reflect.TypeFor[rand.PCG]():
		return KindPCG
	}
	return KindCustom
}

// goKind returns the kind of a type that is stored as Go has it, and its length if it is an array.
func goKind(t reflect.Type) (kind Kind, length int) {
	switch t.Kind() {
	case reflect.Pointer:
		return KindPointer, 0
	case reflect.Slice:
		return KindList, 0
	case reflect.Array:
		return KindArray, t.Len()
	case reflect.Int:
		return "int64", 0
	case reflect.Uint, reflect.Uintptr:
		return "uint64", 0
	}
	if t == reflect.TypeFor[time.Duration]() {
		return KindDuration, 0
	}
	return Kind(t.Kind().String()), 0
}

func (p *Plan) caseFields(shapeOf func(*variant) *Shape) (fields []Member) {
	formers := slices.Sorted(maps.Keys(p.renamed))
	for _, c := range p.cases {
		f := Member{Name: c.name, Shape: shapeOf(c), Exact: true}
		for _, former := range formers {
			if Latest(p.renamed, former) == c.name {
				f.Was = append(f.Was, former)
			}
		}
		fields = append(fields, f)
	}
	return fields
}

func keyName(key string) string {
	if h, name := readHead([]byte(key)); h.major == majorText {
		return string(name)
	}
	return "[" + string(appendJSON(nil, []byte(key), false)) + "]"
}

func keyNames(keys []string) (names []string) {
	for _, key := range keys {
		names = append(names, keyName(key))
	}
	return names
}

// Shape describes the JSON of the payload's type.
func (pl *Payload) Shape() *Shape { return pl.root.jsonShape(map[*part]*Shape{}) }

func (p *part) jsonShape(seen map[*part]*Shape) *Shape {
	if s := seen[p]; s != nil {
		return s
	}
	s := &Shape{Go: p.typ, TakesRest: p.takesRest}
	seen[p] = s
	switch {
	case p.form == formID:
		s.Kind = KindID
	case p.json == jsonTime:
		s.Kind = KindTime
	case p.spelling&(writesJSON|readsJSON) != 0:
		s.Kind = p.foreignKind()
	case p.spelling != 0:
		s.Kind, s.Spelled = KindText, true
	case p.json == jsonAny:
		s.Kind = KindAny
	case p.json == jsonPlain && p.Plan.elem != nil:
		_, s.Len = goKind(p.typ)
		s.Kind = KindBytes
	case p.json == jsonCase:
		s.Kind, s.Fields = KindCases, p.caseFields(func(c *variant) *Shape { return p.caseParts[c.name].jsonShape(seen) })
	case p.json == jsonStruct:
		s.Kind, s.Removed = KindStruct, p.removedNames(nil)
		for _, m := range p.object {
			declared := member{StructField: p.typ.FieldByIndex(m.index)}
			s.Fields = append(s.Fields, Member{
				Name: m.name, Shape: m.jsonShape(seen), Was: declared.names("was"),
				Required: m.required, Quoted: m.quoted, Go: declared.StructField, Exact: m.exact, Omitted: m.optional,
			})
		}
	default:
		if s.Kind, s.Len = goKind(p.typ); p.key != nil {
			s.Key = p.key.jsonShape(seen)
		}
		if p.elem != nil {
			s.Elem = p.elem.jsonShape(seen)
		}
	}
	return s
}

// removedNames returns the names that a struct, and those embedded in it, declare removed.
func (p *Plan) removedNames(outer []*Plan) (names []string) {
	for _, m := range p.members {
		names = append(names, m.names("removed")...)
		if inner := m.plan.pointee(); m.Anonymous && m.Tag.Get("json") == "" && !slices.Contains(outer, inner) {
			names = append(names, inner.removedNames(append(slices.Clip(outer), p))...)
		}
	}
	return names
}

// Spell returns the spelling of a value of a spelled shape's Go type, if that gives the value back.
func (s *Shape) Spell(value reflect.Value) (text string, ok bool) {
	p := For(s.Go)
	at := p.make(1).first
	p.value(at).Set(value)
	spelling, back, err := p.spell(at)
	return string(spelling), err == nil && reflect.DeepEqual(p.value(back).Interface(), value.Interface())
}

// Read returns the value of a spelled shape's Go type that a text spells.
func (s *Shape) Read(text string) (value reflect.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	value = reflect.New(s.Go)
	return value.Elem(), value.Interface().(speller).UnmarshalText([]byte(text))
}
