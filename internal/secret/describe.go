package secret

import (
	"reflect"
	"slices"

	"github.com/reprise/reprise/internal/codec"
)

// Typed is a thing, and one Go type that it has or once had.
type Typed struct {
	Thing
	Go    reflect.Type
	Now   reflect.Type // what a migration or a converter makes of it in the end, or nil if it is the present one
	Cases *codec.Catalog
}

func (t Typed) shapeOf(goType reflect.Type) *codec.Shape {
	if t.isJSON() {
		return t.Cases.Payload(goType).Shape()
	}
	return t.Cases.For(goType).Shape()
}

// DescribeReplayer adds the marks of a build that replays a report, so that the names which it has given to
// fields since are not taken for secrets. A thing with neither a secret nor a past is passed over: it may be
// from before any marks, and the report then has stand-ins in those of its fields that no later build has.
func (m *Marks) DescribeReplayer(all []Typed) {
	tells := map[Thing]bool{}
	for _, t := range all {
		eachShape(t.shapeOf(t.Go), map[*codec.Shape]bool{}, func(s *codec.Shape) {
			renames := slices.ContainsFunc(s.Fields, func(f codec.Member) bool { return len(f.Was) > 0 })
			tells[t.Thing] = tells[t.Thing] || t.Now != nil || renames || hasSecret(s)
		})
	}
	m.Describe(slices.DeleteFunc(slices.Clone(all), func(t Typed) bool { return !tells[t.Thing] }))
}

// Describe adds the marks of a build.
func (m *Marks) Describe(all []Typed) {
	var unmarked []func()
	for _, t := range all {
		d := describer{Typed: t, links: map[visit]int{}}
		root := t.shapeOf(t.Go)
		if t.Now != nil {
			d.inherited = inherit(root, t.shapeOf(t.Now))
		}
		add := func() { d.add(root, false); m.addTree(t.String(), d.tree) }
		m.AddWords(t.Name)
		eachShape(root, map[*codec.Shape]bool{}, func(s *codec.Shape) {
			for _, f := range s.Fields {
				m.AddWords(f.Name)
			}
		})
		if d.leadsToSecret(root) {
			add()
		} else {
			// The fields of a marked thing's other versions must be known, or they would be taken for secrets.
			unmarked = append(unmarked, func() {
				if m.Has(t.Thing) {
					add()
				}
			})
		}
	}
	for _, add := range unmarked {
		add()
	}
}

func eachShape(s *codec.Shape, seen map[*codec.Shape]bool, visit func(*codec.Shape)) {
	if s == nil || seen[s] {
		return
	}
	seen[s] = true
	visit(s)
	eachShape(s.Key, seen, visit)
	eachShape(s.Elem, seen, visit)
	for _, f := range s.Fields {
		eachShape(f.Shape, seen, visit)
	}
}

func (d *describer) leadsToSecret(root *codec.Shape) (found bool) {
	eachShape(root, map[*codec.Shape]bool{}, func(s *codec.Shape) { found = found || hasSecret(s) || d.inherited[s] != nil })
	return found
}

// hasSecret reports whether a type itself has a tag.
func hasSecret(s *codec.Shape) bool { return hidesSecret(s) || len(markedFields(s.Go, nil)) > 0 }

// isMarked reports whether a field is among those that [markedFields] has returned.
// A name that two embedded structs share leaves a field with none.
func isMarked(f codec.Member, marked []string) bool {
	return slices.Contains(marked, f.Go.Name) || f.Go.Name == "" && marked != nil
}

// hidesSecret reports whether a type has a secret field, and encodes itself so that nobody can tell where that goes.
func hidesSecret(s *codec.Shape) bool {
	if s.Wrapper != nil {
		return codec.HoldsSecret(s.Wrapper) && !codec.HoldsSecret(s.Go)
	}
	return isOpaque(s) && codec.HoldsSecret(s.Go)
}

// isOpaque reports whether a type takes only certain values of the sort that it is stored as.
func isOpaque(s *codec.Shape) bool {
	return s.Spelled || slices.Contains([]codec.Kind{codec.KindID, codec.KindTime, codec.KindText, codec.KindBigInt, codec.KindPCG, codec.KindCustom}, s.Kind)
}

// markedFields returns the Go names of a struct's secret fields, and of those that it embeds.
// All the fields of an embedded struct that is itself marked are secret.
func markedFields(t reflect.Type, outer []reflect.Type) (names []string) {
	if t.Kind() != reflect.Struct || slices.Contains(outer, t) {
		return nil
	}
	for i := range t.NumField() {
		f := t.Field(i)
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if codec.IsSecret(f) {
			names = append(names, f.Name)
		}
		if !f.Anonymous || inner.Kind() != reflect.Struct {
			continue
		}
		names = append(names, markedFields(inner, append(slices.Clip(outer), t))...)
		for _, promoted := range reflect.VisibleFields(inner) {
			if codec.IsSecret(f) {
				names = append(names, promoted.Name)
			}
		}
	}
	return names
}

// describer makes the tree of one shape.
type describer struct {
	Typed
	tree  tree
	links map[visit]int

	inherited map[*codec.Shape][]string // the fields that are secret without a tag
}

type visit struct {
	shape  *codec.Shape
	secret bool
}

// link adds a part of a shape if it matters, and returns the link to it.
func (d *describer) link(s *codec.Shape, secret bool) int {
	if s == nil || !secret && !d.leadsToSecret(s) {
		return 0
	}
	return d.add(s, secret)
}

func (d *describer) add(s *codec.Shape, secret bool) int {
	secret = secret || hidesSecret(s)
	for steps := 0; s.Kind == codec.KindPointer && !s.Spelled && steps < codec.MaxDepth; steps++ {
		s = s.Elem
		secret = secret || hidesSecret(s)
	}
	if link := d.links[visit{s, secret}]; link != 0 {
		return link
	}
	n := &node{Kind: s.Kind, Secret: secret}
	d.tree = append(d.tree, n)
	link := len(d.tree)
	d.links[visit{s, secret}] = link
	if isOpaque(s) {
		if secret {
			n.Zero, n.Few = d.zero(s.Go), s.Kind == codec.KindID || s.Kind == codec.KindTime || s.Go.Kind() <= reflect.Uint64
		}
		return link
	}
	n.Key, n.Elem = d.link(s.Key, secret), d.link(s.Elem, secret)
	d.addFields(n, s, secret, nil)
	return link
}

func (d *describer) addFields(n *node, s *codec.Shape, secret bool, outer []*codec.Shape) {
	marked := markedFields(s.Go, nil)
	for _, f := range s.Fields {
		isSecret := secret || isMarked(f, marked) || slices.Contains(d.inherited[s], f.Name)
		n.Fields = append(n.Fields, field{append([]string{f.Name}, f.Was...), d.link(f.Shape, isSecret)})
		if f.Inlined && f.Shape.Elem != nil && !slices.Contains(outer, s) {
			d.addFields(n, f.Shape.Elem, isSecret, append(slices.Clip(outer), s))
		}
	}
}

// zero returns a type's zero value as a state, or as the state that stands for its JSON. It is null if that fails.
func (d *describer) zero(t reflect.Type) (stored []byte) {
	var err error
	defer func() {
		if recover() != nil || err != nil {
			stored = null
		}
	}()
	if !d.isJSON() {
		stored, err = d.Cases.Encode(reflect.New(t).Interface())
	} else if stored, err = codec.EncodePayload(d.Cases.Payload(t), reflect.Zero(t).Interface()); err == nil {
		stored, err = codec.FromPlainJSON(stored)
	}
	return stored
}
