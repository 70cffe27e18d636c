package secret

import (
	"slices"

	"github.com/reprise/reprise/internal/codec"
)

// inherit returns the fields of an earlier version that a migration may move into a secret of the present one.
// Nobody can see into the migration, so they are those that have a secret's name, and, if some secret has no
// such source, those that have gone and hold its sort of value.
func inherit(old, now *codec.Shape) map[*codec.Shape][]string {
	before, after := fieldsOf(old), fieldsOf(now)
	var unexplained sorts
	for _, f := range after {
		if f.secret && !slices.ContainsFunc(before, f.mayComeFrom(after)) {
			eachShape(f.Shape, map[*codec.Shape]bool{}, func(s *codec.Shape) { unexplained |= sortOf(s) })
		}
	}
	for _, f := range before {
		if f.secret && !slices.ContainsFunc(after, f.isCalledIn) { // its own tag says where that sort comes from
			unexplained &^= f.holds()
		}
	}
	inherited := map[*codec.Shape][]string{}
	for _, f := range before {
		isSource := slices.ContainsFunc(after, func(later fieldAt) bool { return later.secret && later.mayComeFrom(after)(f) })
		if isSource || f.holds()&unexplained != 0 && !slices.ContainsFunc(after, f.isCalledIn) {
			inherited[f.owner] = append(inherited[f.owner], f.Name)
		}
	}
	return inherited
}

// fieldAt is a field, and where it is first met in a version.
type fieldAt struct {
	codec.Member
	owner  *codec.Shape
	path   string // to its owner
	secret bool
}

// fieldsOf lists the fields at any depth, but none that lies inside a secret.
func fieldsOf(root *codec.Shape) (fields []fieldAt) {
	seen := map[*codec.Shape]bool{}
	var visit func(s *codec.Shape, path string)
	visit = func(s *codec.Shape, path string) {
		if s == nil || seen[s] {
			return
		}
		seen[s] = true
		visit(s.Key, path)
		visit(s.Elem, path)
		marked := markedFields(s.Go, nil)
		for _, f := range s.Fields {
			secret := isMarked(f, marked) || f.Shape != nil && hidesSecret(f.Shape)
			if fields = append(fields, fieldAt{f, s, path, secret}); !secret {
				visit(f.Shape, path+"."+f.Name)
			}
		}
	}
	visit(root, "")
	return fields
}

// isCalledIn reports whether a later field has, or once had, this one's name.
func (f fieldAt) isCalledIn(later fieldAt) bool {
	return later.Name == f.Name || slices.Contains(later.Was, f.Name)
}

// mayComeFrom returns the test for an earlier field that has this one's name, and has not stayed where it was as an open one.
func (f fieldAt) mayComeFrom(present []fieldAt) func(fieldAt) bool {
	return func(old fieldAt) bool {
		return old.isCalledIn(f) && !slices.ContainsFunc(present, func(other fieldAt) bool {
			return !other.secret && other.path == old.path && old.isCalledIn(other)
		})
	}
}

// holds returns the sorts of value that a field has outside any struct, whose fields count for themselves.
func (f fieldAt) holds() (all sorts) {
	for s, depth := f.Shape, 0; s != nil && depth < codec.MaxDepth; s, depth = s.Elem, depth+1 {
		all |= sortOf(s) | sortOf(s.Key)
	}
	return all
}

// sorts is a set of the sorts of value that a migration readily makes of one another.
type sorts uint8

const (
	textual sorts = 1 << iota // and all else that is written as one, such as bytes and times
	numeric
	boolean
)

func sortOf(s *codec.Shape) sorts {
	if s == nil || s.Elem != nil && s.Kind != codec.KindBytes || len(s.Fields) > 0 {
		return 0
	}
	if bits, _ := s.Kind.Integer(); bits > 0 || s.Kind.IsFloat() {
		return numeric
	} else if s.Kind == codec.KindBool {
		return boolean
	}
	return textual
}
