package shape

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/reprise/reprise/internal/codec"
)

// UnstoredMark is the comment that says of a constant that its value may change.
const UnstoredMark = "//reprise:unstored"

// heir is a constant that earlier releases stored, and that a shape of this build has to go on reading.
type heir struct {
	of *codec.Shape
	codec.Constant
}

// inherit adds those constants to this build's shapes, so that the next file has them too.
func (c *comparison) inherit() {
	for _, h := range c.heirs {
		if !slices.ContainsFunc(h.of.Constants, func(own codec.Constant) bool {
			return own.Stored == h.Stored && own.Name != "_" && !own.Unstored && (own.Name == h.Name || h.Name == "")
		}) {
			h.of.Constants = append(h.of.Constants, h.Constant)
		}
	}
}

// constants requires that each stored constant still means what it did.
func (c *comparison) constants(path string, was, now *codec.Shape) {
	declared := slices.DeleteFunc(slices.Clone(now.Constants), func(k codec.Constant) bool { return k.Value == "" || k.Name == "" })
	for _, old := range was.Constants {
		value := old.Stored
		if now.Spelled && isText(value) {
			text, _ := strconv.Unquote(value) // it was checked when it was read
			read, err := now.Read(text)
			if err != nil {
				c.flaw(path, now, fmt.Sprintf("have the UnmarshalText of %s go on reading %s", goName(now.Go), value), "holds the spelling %s, which is now refused: %v", value, err)
				continue
			}
			value = literal(read)
		}
		if old.Name == "" || len(declared) == 0 { // a migration takes a plain number, for one
			if now.Spelled {
				c.heirs = append(c.heirs, heir{now, old})
			}
			continue
		}
		c.constant(path, old, value, was, now, declared)
	}
}

// constant checks one that this build reads as value.
func (c *comparison) constant(path string, old codec.Constant, value string, was, now *codec.Shape, declared []codec.Constant) {
	var same, holder *codec.Constant
	var fresh []string
	blank := false
	for i, k := range declared {
		isNew := !slices.ContainsFunc(was.Constants, func(other codec.Constant) bool { return other.Name == k.Name })
		switch {
		case k.Name == old.Name:
			same = &declared[i]
		case k.Name == "_":
			blank = blank || k.Value == value
		case k.Unstored:
		case k.Value == value && (holder == nil || isNew):
			holder = &declared[i]
		case isNew:
			fresh = append(fresh, k.Name)
		}
	}
	if same == nil && !old.Retired { // it may have been renamed and renumbered at once
		if holder != nil {
			fresh = append([]string{holder.Name}, fresh...)
		}
		if i := slices.IndexFunc(declared, func(k codec.Constant) bool { return k.Name == codec.Closest(old.Name, fresh) }); i >= 0 && !blank {
			same = &declared[i]
		}
	}
	name := goName(now.Go)
	switch {
	case same != nil && same.Unstored:
	case same != nil && same.Value == value:
		c.heirs = append(c.heirs, heir{now, codec.Constant{Name: same.Name, Stored: old.Stored}})
	case same != nil && value != old.Stored:
		c.flaw(path, now, fmt.Sprintf("have the UnmarshalText of %s read %s as %s", name, old.Stored, same.Name),
			"holds %s as %s, which is now read as %s, and %s is %s", old.Name, old.Stored, value, same.Name, same.Value)
	case same != nil:
		c.flaw(path, now, fmt.Sprintf("give it its value back, and new constants new values:\n%s\n"+
			"or read what is stored as a plain number, with a lifecycle.Migrate for state and a lifecycle.Converted for a payload\n"+
			"or if no stored value is ever %s, mark it %s",
			indent(fmt.Sprintf("%s %s = %s", same.Name, name, value)), same.Name, UnstoredMark),
			"holds %s as %s, and %s is now %s", old.Name, value, same.Name, same.Value)
	case holder != nil && !isText(old.Stored) && (old.Retired || hasOtherValue(was, holder.Name, old.Stored)):
		c.flaw(path, now, "keep its value free:\n"+indent(fmt.Sprintf("_ %s = %s", name, value)), "holds %s as %s, which is now %s", old.Name, value, holder.Name)
	case holder != nil: // it has only been renamed
		c.heirs = append(c.heirs, heir{now, codec.Constant{Name: holder.Name, Stored: old.Stored}})
	case blank || old.Retired || value != old.Stored:
		c.heirs = append(c.heirs, heir{now, codec.Constant{Name: old.Name, Stored: old.Stored, Retired: true}})
	default:
		c.flaw(path, now, "keep the constant, or say that its value is no longer in use:\n"+indent(fmt.Sprintf("_ %s = %s", name, value)),
			"holds %s as %s, and %s has no such constant", old.Name, value, name)
	}
}

// hasOtherValue reports whether a constant was stored, and not with the given value.
func hasOtherValue(s *codec.Shape, name, stored string) bool {
	return slices.ContainsFunc(s.Constants, func(k codec.Constant) bool { return k.Name == name }) &&
		!slices.ContainsFunc(s.Constants, func(k codec.Constant) bool { return k.Name == name && k.Stored == stored })
}

// CanHaveConstants reports whether a shape of this build is that of a named type whose constants are stored.
func CanHaveConstants(s *codec.Shape) bool {
	bits, _ := s.Kind.Integer()
	return s.Go.PkgPath() != "" && s.Go.PkgPath() != "time" && literal(reflect.Zero(s.Go)) != "" && (bits > 0 || s.Kind == codec.KindString || s.Spelled)
}

// SetConstants gives a shape of this build the constants of its Go type, which have their Name, Value and
// Unstored. It works out how each is stored, and finds the spellings that a type has beside them.
func SetConstants(s *codec.Shape, constants []codec.Constant) {
	s.Constants = slices.Clone(constants)
	for i := range s.Constants {
		k := &s.Constants[i]
		if k.Stored = k.Value; s.Spelled {
			if text, ok := s.Spell(valueOf(s.Go, k.Value)); ok {
				k.Stored = strconv.Quote(text)
			}
		}
	}
	if !s.Spelled {
		return
	}
	// A type with a spelling for every number, such as a colour, is no list of names. A few samples stand for it.
	const tried, samples = 256, 3
	var found []codec.Constant
	for n := range tried {
		value := valueOf(s.Go, strconv.Itoa(n))
		if text, ok := s.Spell(value); ok && (n == 0 || literal(value) == strconv.Itoa(n)) {
			found = append(found, codec.Constant{Stored: strconv.Quote(text)})
		}
	}
	if len(found) >= tried/2 {
		found = found[:samples]
	}
	for _, k := range found {
		if !slices.ContainsFunc(s.Constants, func(own codec.Constant) bool { return own.Stored == k.Stored && own.Name != "_" && !own.Unstored }) {
			s.Constants = append(s.Constants, k)
		}
	}
}

// literal spells an integer or a string as Go does, and anything else as "".
func literal(v reflect.Value) string {
	switch {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.Kind() == reflect.String:
		return strconv.Quote(v.String())
	}
	return ""
}

// valueOf is the reverse of [literal]. A literal that does not suit the type gives its zero.
func valueOf(t reflect.Type, literal string) reflect.Value {
	v := reflect.New(t).Elem()
	switch {
	case v.CanInt():
		n, _ := strconv.ParseInt(literal, 10, 64)
		v.SetInt(n)
	case v.CanUint():
		n, _ := strconv.ParseUint(literal, 10, 64)
		v.SetUint(n)
	case v.Kind() == reflect.String:
		text, _ := strconv.Unquote(literal)
		v.SetString(text)
	}
	return v
}
