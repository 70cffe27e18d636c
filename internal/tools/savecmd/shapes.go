package savecmd

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/shape"
	"github.com/reprise/reprise/state"
)

// shapes checks records against the shapes that a slot has of their types.
type shapes struct {
	texts map[string]string
	read  map[string]*codec.Shape
}

func shapesOf(slot *state.Slot) *shapes { return &shapes{slot.Shapes, map[string]*codec.Shape{}} }

func keyOf(r *state.Record) string { return shape.Key(r.Process, r.Type, r.Version) }

// of returns the shape of a record's type, or nil if that is not known.
func (s *shapes) of(r *state.Record) *codec.Shape {
	key := keyOf(r)
	found, known := s.read[key]
	if known {
		return found
	}
	if r.Type == image.WorldType && r.Version == image.WorldVersion && s.texts != nil {
		found = codec.For(reflect.TypeFor[image.World]()).Shape()
	} else {
		found, _ = shape.ReadShape(s.texts[key]) // one that cannot be read is as good as none
	}
	s.read[key] = found
	return found
}

func (s *shapes) misfits(r *state.Record) []codec.Misfit {
	if of := s.of(r); of != nil && codec.Valid(r.State) == nil {
		return of.Misfits(r.State)
	}
	return nil
}

// newMisfit returns a fault that a record does not have, and would with another state.
func (s *shapes) newMisfit(r *state.Record, changed []byte) error {
	edited := *r
	edited.State = changed
	after := s.misfits(&edited)
	if len(after) == 0 {
		return nil
	}
	before := s.misfits(r)
	for _, m := range after {
		if !slices.ContainsFunc(before, func(old codec.Misfit) bool { return old.Why == m.Why }) {
			return m
		}
	}
	return nil
}

// misspelt returns the fault of a path that the record's type does not have, or nil.
func (s *shapes) misspelt(r *state.Record, path string) error {
	if of := s.of(r); of != nil {
		return of.Misspelt(path)
	}
	return nil
}

// lacking names the types of those records that cannot be checked.
func (s *shapes) lacking(records ...state.Record) []string {
	types := map[string]bool{}
	for i := range records {
		if r := &records[i]; s.of(r) == nil && !shape.IsBuiltIn(r.Type) {
			types[r.Type] = true
		}
	}
	return slices.Sorted(maps.Keys(types))
}

// notChecked is the line that says which types were not checked, if any.
func notChecked(types []string) string {
	if len(types) == 0 {
		return ""
	}
	return fmt.Sprintf("\nnot checked, since the slot has no shape for them: %.300s\nthe game's own `save migrate --dry-run` checks every record",
		cmdline.Text(strings.Join(types, ", ")))
}

// exportedShapes is the shapes in an exported slot.
type exportedShapes struct {
	Types map[string]string `json:"types"`
	// Misfits is the faults that records had before any edit, such as a case of a mod that is missing. They are imported as they are.
	Misfits map[string][]string `json:"misfits,omitempty"`
}

func (s *shapes) export(records []state.Record) exportedShapes {
	e, seen := exportedShapes{s.texts, map[string][]string{}}, map[[2]string]bool{}
	for i := range records {
		for _, m := range s.misfits(&records[i]) {
			if key := keyOf(&records[i]); !seen[[2]string{key, m.Why}] {
				seen[[2]string{key, m.Why}], e.Misfits[key] = true, append(e.Misfits[key], m.Why)
			}
		}
	}
	return e
}

func (e *exportedShapes) check() error {
	for _, key := range slices.Sorted(maps.Keys(e.Types)) {
		if _, err := shape.ReadShape(e.Types[key]); err != nil && e.Types[key] != "" && !shape.IsBuiltIn(key) {
			return fmt.Errorf("the shape of %.80q is malformed: %w: export the slot again", key, err)
		}
	}
	return nil
}
