package outline

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/reprise/reprise/internal/codec"
)

// Schema is a JSON Schema of draft 7, with the keywords that Go's types need. An empty one allows any value.
type Schema struct {
	Ref     string `json:"$ref,omitempty"`
	Type    string `json:"type,omitempty"`
	Format  string `json:"format,omitempty"`
	Pattern string `json:"pattern,omitempty"`

	Minimum *int64 `json:"minimum,omitempty"`
	Maximum *int64 `json:"maximum,omitempty"`

	Items    *Schema `json:"items,omitempty"`
	MinItems int     `json:"minItems,omitzero"`
	MaxItems int     `json:"maxItems,omitzero"`

	Properties map[string]*Schema `json:"properties,omitempty"`
	Required   []string           `json:"required,omitempty"`
	// Omitted has the members that the game leaves out when they are empty. It sends all others.
	Omitted []string `json:"x-omitted,omitempty"`
	// Rest is the schema of every other member. A struct's is [nothing].
	Rest *Schema `json:"additionalProperties,omitempty"`

	Cases bool      `json:"x-cases,omitzero"` // AnyOf has the cases of an interface
	AnyOf []*Schema `json:"anyOf,omitempty"`
	Not   *Schema   `json:"not,omitempty"`
}

const refPrefix = "#/components/schemas/"

var (
	nothing = &Schema{Not: &Schema{}}
	null    = &Schema{Type: "null"}
	// unnumbered is how a float that is no number is spelled.
	unnumbered = &Schema{Type: "string", Pattern: "^(NaN|-?Infinity)$"}
)

// Name returns the name of the schema that s refers to, or "". s may be nil.
func (s *Schema) Name() string {
	if s == nil {
		return ""
	}
	return strings.TrimPrefix(s.Ref, refPrefix)
}

// IsFloat reports whether s is that of a float, which is a number or the spelling of one that JSON lacks.
func (s *Schema) IsFloat() bool { return len(s.AnyOf) == 2 && s.AnyOf[0].Type == "number" }

// IsWide reports whether s is that of an integer which is meant to have more digits than a float64 holds. Go's int is not.
func (s *Schema) IsWide() bool {
	return s.Format == "int64" || s.Format == "uint64" || s.Format == "bigint"
}

// Alternatives returns those of s, but for null.
func (s *Schema) Alternatives() []*Schema {
	return slices.DeleteFunc(slices.Clone(s.AnyOf), func(one *Schema) bool { return one.Type == "null" })
}

func (s *Schema) parts() (parts []*Schema) {
	if s != nil {
		parts = append(slices.Clone(s.AnyOf), s.Items, s.Rest)
		for _, property := range s.Properties {
			parts = append(parts, property)
		}
	}
	return parts
}

// Builder makes a [Description]. The zero value is ready to use.
type Builder struct {
	Description
	// Prefix goes before the name of each type.
	Prefix string
	names  map[reflect.Type]string
}

// Add adds a topic. A nil payload may be any value, and a nil answer is none.
func (b *Builder) Add(t Topic, payload, answer *codec.Shape) {
	if t.Payload = new(Schema); payload != nil {
		t.Payload = b.schema(payload)
	}
	if answer != nil {
		t.Answer = b.schema(answer)
	}
	b.Topics = append(b.Topics, t)
}

// schema gives a schema of its own to each named type that is made of others, which ends any recursion.
func (b *Builder) schema(s *codec.Shape) *Schema {
	if s.Go.Name() == "" || s.Elem == nil && len(s.Fields) == 0 {
		return b.body(s)
	}
	if b.names == nil {
		b.names, b.Schemas = map[reflect.Type]string{}, map[string]*Schema{}
	}
	if b.names[s.Go] == "" {
		name := b.freeName(s.Go)
		b.names[s.Go], b.Schemas[name] = name, new(Schema)
		*b.Schemas[name] = *b.body(s)
	}
	return &Schema{Ref: refPrefix + b.names[s.Go]}
}

// freeName names a type as Go does, without packages, and with a number if another has that name.
func (b *Builder) freeName(t reflect.Type) string {
	var plain string
	for _, word := range strings.FieldsFunc(t.Name(), func(r rune) bool { return strings.ContainsRune("[], *", r) }) {
		plain += word[strings.LastIndexByte(word, '.')+1:]
	}
	plain = cmp.Or(strings.TrimLeft(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return r
	}, plain), "0123456789"), "Type")
	plain = b.Prefix + strings.ToUpper(plain[:1]) + plain[1:]
	name := plain
	for n := 2; b.Schemas[name] != nil; n++ {
		name = plain + strconv.Itoa(n)
	}
	return name
}

func (b *Builder) body(s *codec.Shape) *Schema {
	switch s.Kind {
	case codec.KindPointer:
		return &Schema{AnyOf: []*Schema{b.schema(s.Elem), null}}
	case codec.KindList, codec.KindArray:
		return &Schema{Type: "array", Items: b.schema(s.Elem), MinItems: s.Len, MaxItems: s.Len}
	case codec.KindMap:
		return &Schema{Type: "object", Rest: b.schema(s.Elem)}
	case codec.KindStruct:
		return b.object(s)
	case codec.KindCases:
		cases := &Schema{Cases: true}
		for _, c := range s.Fields {
			cases.AnyOf = append(cases.AnyOf, &Schema{Type: "object", Properties: map[string]*Schema{c.Name: b.schema(c.Shape)}, Required: []string{c.Name}, Rest: nothing})
		}
		cases.AnyOf = append(cases.AnyOf, null)
		return cases
	}
	leaf := single(s.Kind)
	if kind := s.Go.Kind(); leaf.Type == "integer" && (kind == reflect.Int || kind == reflect.Uint) {
		leaf.Format = kind.String()
	}
	return leaf
}

func (b *Builder) object(s *codec.Shape) *Schema {
	object := &Schema{Type: "object", Properties: map[string]*Schema{}}
	if !s.TakesRest {
		object.Rest = nothing
	}
	for _, f := range s.Fields {
		if object.Properties[f.Name] = b.schema(f.Shape); f.Quoted {
			object.Properties[f.Name] = quoted(object.Properties[f.Name])
		}
		if f.Required {
			object.Required = append(object.Required, f.Name)
		}
		if f.Omitted {
			object.Omitted = append(object.Omitted, f.Name)
		}
	}
	return object
}

// quoted returns a schema whose numbers stand in strings, as the tag option "string" has them.
func quoted(s *Schema) *Schema {
	spelled := *s
	if s.Type == "integer" || s.Type == "number" {
		spelled = Schema{Type: "string", Format: s.Format}
	}
	spelled.AnyOf = slices.Clone(s.AnyOf)
	for i, alternative := range s.AnyOf {
		spelled.AnyOf[i] = quoted(alternative)
	}
	return &spelled
}

func single(kind codec.Kind) *Schema {
	switch bits, signed := kind.Integer(); {
	case bits == 64 && signed:
		return &Schema{Type: "integer", Format: "int64"}
	case bits == 64:
		return &Schema{Type: "integer", Format: "uint64", Minimum: new(int64(0))}
	case bits > 0 && signed:
		return &Schema{Type: "integer", Format: string(kind), Minimum: new(int64(-1) << (bits - 1)), Maximum: new(int64(1)<<(bits-1) - 1)}
	case bits > 0:
		return &Schema{Type: "integer", Format: string(kind), Minimum: new(int64(0)), Maximum: new(int64(1)<<bits - 1)}
	case kind.IsFloat():
		return &Schema{AnyOf: []*Schema{{Type: "number", Format: map[codec.Kind]string{"float32": "float", "float64": "double"}[kind]}, unnumbered}}
	}
	s := map[codec.Kind]Schema{
		codec.KindBool: {Type: "boolean"}, codec.KindString: {Type: "string"}, codec.KindText: {Type: "string"},
		codec.KindBytes: {Type: "string", Format: "byte"}, codec.KindID: {Type: "string", Format: "uuid"},
		codec.KindTime: {Type: "string", Format: "date-time"}, codec.KindDuration: {Type: "integer", Format: "int64"},
		codec.KindBigInt: {Type: "integer", Format: "bigint"},
	}[kind]
	return &s
}
