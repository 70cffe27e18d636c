package codec

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// Misfit is a part of a state that a type of some shape could not be decoded from.
type Misfit struct {
	Path string // as [Value.At] takes it, to the first place that has this fault
	Why  string
}

func (m Misfit) Error() string { return m.Path + " " + m.Why }

// maxMisfits is how many different faults are found in one state.
const maxMisfits = 1000

// Misfits checks a valid state against a shape, with no Go type. It returns each different fault once.
// What a type's own code would make of a value, such as a spelling, it cannot know.
func (s *Shape) Misfits(state []byte) []Misfit {
	var c fitter
	c.value(s, state)
	return c.found
}

type fitter struct {
	found []Misfit
	steps []step
	far   *farList // of the innermost struct that has one
}

// step is a key, or else an index.
type step struct {
	key   []byte
	index int
}

// farList is the shared values that are stored apart. Each has the shape of the pointers that lead to it.
type farList struct {
	values  [][]byte
	shapes  []*Shape
	waiting []int
}

func (c *fitter) refuse(format string, args ...any) {
	why := fmt.Sprintf(format, args...)
	if len(c.found) == maxMisfits || slices.ContainsFunc(c.found, func(m Misfit) bool { return m.Why == why }) {
		return
	}
	var path []byte
	for _, s := range c.steps {
		if s.key != nil {
			path = appendStep(path, s.key)
		} else {
			path = appendIndex(path, s.index)
		}
	}
	c.found = append(c.found, Misfit{cmp.Or(string(path), "."), why})
}

func (c *fitter) under(at step, s *Shape, item []byte) {
	c.steps = append(c.steps, at)
	c.value(s, item)
	c.steps = c.steps[:len(c.steps)-1]
}

func (c *fitter) value(s *Shape, item []byte) {
	if item = pointee(item); hasPrefix(item, refPrefix) && (s.Kind == KindPointer || s.Kind == KindMap) {
		c.follow(s, item)
		return
	}
	bits, _ := s.Kind.Integer()
	nullable := bits == 0 && !s.Kind.IsFloat() && s.Kind != KindBool && s.Kind != KindString
	for steps := 0; s.Kind == KindPointer && steps < MaxDepth; steps++ {
		s = s.Elem
	}
	if item[0] == cborNull && nullable || s.Spelled && majorOf(item) == majorText {
		return
	}
	if wanted := c.inside(s, item); wanted != "" {
		c.refuse("is %s: want %s", Value(item).Brief(60), wanted)
	}
}

// inside checks the parts of an item. If the item itself is of the wrong kind, it says what was wanted.
func (c *fitter) inside(s *Shape, item []byte) (wanted string) {
	h, content := readHead(item)
	want := func(ok bool, what string) string {
		if ok {
			return ""
		}
		return what
	}
	switch bits, signed := s.Kind.Integer(); {
	case bits > 0 && signed && (h.major > majorNegative || h.arg>>(bits-1) != 0):
		return fmt.Sprintf("a whole number from %d to %d", int64(-1)<<(bits-1), uint64(1)<<(bits-1)-1)
	case bits > 0 && !signed && (h.major != majorUint || h.arg>>bits != 0):
		return fmt.Sprintf("a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-bits))
	case s.Kind == "float32" && isFloat(item):
		return want(math.IsInf(readFloat(item), 0) || !(math.Abs(readFloat(item)) > math.MaxFloat32), "a number that a float32 holds")
	case s.Kind.IsFloat():
		return want(isFloat(item) || h.major <= majorNegative, "a number")
	}
	switch s.Kind {
	case KindBool:
		return want(item[0] == cborTrue || item[0] == cborFalse, "true or false")
	case KindString, KindText:
		return want(h.major == majorText, "a string")
	case KindID:
		return want(isID(item), "a SaveID")
	case KindTime:
		return want(h.major == majorMap || h.major == majorText && new(time.Time).UnmarshalText(content[:h.arg]) == nil, `a time such as "2030-01-31T12:00:00Z"`)
	case KindList, KindArray, KindTuple:
		return c.items(s, item)
	case KindMap, KindStruct, KindCases:
		if s.Kind == KindCases && h != (head{majorMap, 1}) {
			return "an object with one of the cases " + strings.Join(s.names(), ", ")
		} else if h.major != majorMap {
			return "an object"
		}
		c.entries(s, item)
	}
	return ""
}

func (c *fitter) items(s *Shape, item []byte) (wanted string) {
	l, ok := openList(item)
	switch isBytes := majorOf(item) == majorBytes; {
	case s.Kind == KindTuple && (!ok || l.count != len(s.Fields)):
		return fmt.Sprintf("a list of %d items", len(s.Fields))
	case !ok, isBytes && (s.Elem == nil || s.Elem.Kind != "uint8"):
		return "a list"
	case s.Kind == KindArray && l.count > s.Len:
		return fmt.Sprintf("a list of at most %d items", s.Len)
	case isBytes:
		return ""
	}
	var buf []byte
	for i := range l.count {
		of := s.Elem
		if s.Kind == KindTuple {
			of = s.Fields[i].Shape
		}
		buf = l.item(buf[:0], i) // an array's item is not copied, and nothing is appended to it
		c.under(step{index: i}, of, buf)
	}
	return ""
}

func (c *fitter) entries(s *Shape, item []byte) {
	entries, outer := entriesOf(item), c.far
	if i := slices.IndexFunc(entries, func(e entry) bool { return string(e.key) == farKey }); i >= 0 && s.Kind == KindStruct && majorOf(entries[i].value) == majorArray {
		values := itemsOf(entries[i].value)
		c.far, entries = &farList{values: values, shapes: make([]*Shape, len(values))}, slices.Delete(entries, i, i+1)
	}
	for _, e := range entries {
		if s.Kind == KindMap {
			c.under(step{key: e.key}, s.Key, e.key)
			c.under(step{key: e.key}, s.Elem, e.value)
		} else if name := keyName(string(e.key)); s.member(name) != nil {
			c.under(step{key: e.key}, s.member(name), e.value)
		} else if !slices.Contains(s.Removed, name) {
			c.refuse("%s", s.unknown(name))
		}
	}
	if c.far == outer {
		return
	}
	c.steps = append(c.steps, step{key: []byte(farKey)})
	for next := 0; next < len(c.far.waiting); next++ {
		i := c.far.waiting[next]
		c.under(step{index: i}, c.far.shapes[i], c.far.values[i])
	}
	c.steps, c.far = c.steps[:len(c.steps)-1], outer
}

// follow notes the shape of a far value. Any other shared value is checked where it is stored.
func (c *fitter) follow(s *Shape, ref []byte) {
	path, _ := refPath(ref)
	if c.far == nil || !hasPrefix(path, farKey) || len(path) == len(farKey) {
		return
	}
	if h, rest := readHead(path[len(farKey):]); h.major == majorUint && len(rest) == 0 && h.arg < uint64(len(c.far.values)) && c.far.shapes[h.arg] == nil {
		c.far.shapes[h.arg], c.far.waiting = s, append(c.far.waiting, int(h.arg))
	}
}

// Misspelt returns the fault of a path (see [Value.At]) that names a field or case which the shape lacks, or nil.
func (s *Shape) Misspelt(path string) error {
	keys, _ := parsePath(path) // one that is malformed names nothing
	for i, key := range keys {
		for steps := 0; s.Kind == KindPointer && steps < MaxDepth; steps++ {
			s = s.Elem
		}
		switch name := keyName(string(key)); {
		case s.Elem != nil:
			s = s.Elem
		case s.Kind != KindStruct && s.Kind != KindCases, name == farName:
			return nil
		case s.member(name) == nil:
			return Misfit{cmp.Or(showPath(slices.Concat(keys[:i]...)), "."), s.unknown(name)}
		default:
			s = s.member(name)
		}
	}
	return nil
}

// member returns the shape of the field or case that has or had a name, or nil.
func (s *Shape) member(name string) *Shape {
	for i := range s.Fields {
		if f := &s.Fields[i]; f.Name == name || slices.Contains(f.Was, name) {
			return f.Shape
		}
	}
	return nil
}

func (s *Shape) names() (names []string) {
	for _, f := range s.Fields {
		names = append(names, f.Name)
	}
	return names
}

func (s *Shape) unknown(name string) string {
	noun := "field"
	if s.Kind == KindCases {
		noun = "case"
	}
	if near := Closest(name, s.names()); near != "" {
		return fmt.Sprintf("has no %s %.80q: did you mean %q?", noun, name, near)
	}
	return fmt.Sprintf("has no %s %.80q: it has %.300s", noun, name, cmp.Or(strings.Join(s.names(), ", "), "none"))
}
