package testgen

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/state"
)

// place says how much the compiler knows of a value's type, where it is written.
type place int

const (
	typeUnknown place = iota // in an interface, or as the only argument of its type parameter
	typeKnown                // a constant or nil needs no type
	typeElided               // nor does a composite, as an element of another
)

// longLine is the length past which a composite of composites or strings gets a line for each element.
const longLine = 100

// speller writes one value in Go.
type speller struct {
	*source
	seen   map[uintptr]bool // a literal cannot share memory
	failed bool
}

// literal returns an expression for a value, or false if the test's package cannot have one.
func (s *source) literal(v reflect.Value, at place) (string, bool) {
	sp := speller{source: s, seen: map[uintptr]bool{}}
	text := sp.value(v, at)
	return text, !sp.failed
}

func (sp *speller) fail() string {
	sp.failed = true
	return ""
}

func (sp *speller) value(v reflect.Value, at place) string {
	switch {
	case sp.failed:
		return ""
	case v.Type() == reflect.TypeFor[time.Duration]() && v.Int() != 0:
		return sp.duration(time.Duration(v.Int()))
	case v.Type() == reflect.TypeFor[state.SaveID]() && v.CanInterface() && !v.IsZero():
		return sp.saveID(v.Interface().(state.SaveID))
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice, reflect.Interface:
		return sp.reference(v, at)
	case reflect.Struct, reflect.Array:
		return sp.composite(v, at)
	}
	if t := v.Type(); at == typeUnknown && t != reflect.TypeFor[int]() && t != reflect.TypeFor[string]() && t != reflect.TypeFor[bool]() {
		return sp.typeName(t) + "(" + sp.constant(v) + ")"
	}
	return sp.constant(v)
}

func (sp *speller) constant(v reflect.Value) string {
	switch {
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool())
	case v.Kind() == reflect.String:
		return quote(v.String())
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		if f := v.Float(); !math.IsNaN(f) && !math.IsInf(f, 0) && (f != 0 || !math.Signbit(f)) {
			return strconv.FormatFloat(f, 'g', -1, v.Type().Bits())
		}
	}
	return sp.fail()
}

func (sp *speller) reference(v reflect.Value, at place) string {
	switch kind := v.Kind(); {
	case v.IsNil() && at == typeUnknown:
		return "(" + sp.typeName(v.Type()) + ")(nil)"
	case v.IsNil():
		return "nil"
	case kind == reflect.Interface:
		return sp.value(v.Elem(), typeUnknown)
	case kind == reflect.Slice && v.Type().Elem() == reflect.TypeFor[byte]():
		return sp.typeName(v.Type()) + "(" + quote(string(v.Bytes())) + ")"
	case kind == reflect.Slice:
		return sp.composite(v, at)
	case sp.seen[v.Pointer()]:
		return sp.fail()
	}
	if sp.seen[v.Pointer()] = true; v.Kind() == reflect.Map {
		return sp.composite(v, at)
	}
	if v.Elem().Kind() == reflect.Interface || v.Type().Name() != "" { // new would give another type
		return sp.fail()
	}
	if v.Elem().Kind() == reflect.Struct {
		return "&" + sp.value(v.Elem(), typeUnknown)
	}
	return "new(" + sp.value(v.Elem(), typeUnknown) + ")"
}

func (sp *speller) composite(v reflect.Value, at place) string {
	var parts []string
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if value.IsZero() {
				continue
			}
			if !field.IsExported() && !sp.isLocal(field.PkgPath) {
				return sp.fail()
			}
			parts = append(parts, field.Name+": "+sp.value(value, typeKnown))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, sp.value(key, typeElided)+": "+sp.value(value, typeElided))
		}
		slices.Sort(parts)
	default:
		for i := range v.Len() {
			parts = append(parts, sp.value(v.Index(i), typeElided))
		}
	}
	text := strings.Join(parts, ", ")
	if len(text) > longLine && strings.ContainsAny(text, "{\"`") {
		text = "\n" + strings.Join(parts, ",\n") + ",\n"
	}
	if at == typeElided {
		return "{" + text + "}"
	}
	return sp.typeName(v.Type()) + "{" + text + "}"
}

func (sp *speller) typeName(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[byte]():
		return "byte"
	case t == reflect.TypeFor[any]():
		return "any"
	case t == reflect.TypeFor[struct{}]():
		return "struct{}"
	case t.Name() != "" && t.PkgPath() == "":
		return t.Name()
	case t.Name() != "":
		if name := sp.named(t.PkgPath(), t.Name()); name != "" {
			return name
		}
		return sp.fail()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return "*" + sp.typeName(t.Elem())
	case reflect.Slice:
		return "[]" + sp.typeName(t.Elem())
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), sp.typeName(t.Elem()))
	case reflect.Map:
		return fmt.Sprintf("map[%s]%s", sp.typeName(t.Key()), sp.typeName(t.Elem()))
	}
	return sp.fail()
}

func (s *source) saveID(id state.SaveID) string {
	return fmt.Sprintf("%s(%q)", s.qualify(module+"/state", "MustID"), id)
}

func (s *source) duration(d time.Duration) string {
	unit, name := time.Nanosecond, "Nanosecond"
	for larger, itsName := range map[time.Duration]string{time.Microsecond: "Microsecond", time.Millisecond: "Millisecond", time.Second: "Second", time.Minute: "Minute", time.Hour: "Hour"} {
		if d%larger == 0 && larger > unit {
			unit, name = larger, itsName
		}
	}
	if d == unit {
		return s.qualify("time", name)
	}
	return fmt.Sprintf("%d * %s", d/unit, s.qualify("time", name))
}

// quote returns a string literal in which nothing is invisible. JSON reads better without escapes.
func quote(text string) string {
	if strings.Contains(text, `"`) && strconv.CanBackquote(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}
