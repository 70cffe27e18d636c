package machine

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/reprise/reprise/internal/shape"
	"github.com/reprise/reprise/state"
)

// noFields is the state of a struct that has been saved with no fields.
var noFields = []byte{0xa0}

// blank returns a pointer to a value with only the defaults of a kind, which may be nil.
func (s *schema) blank(k *kind, t reflect.Type) reflect.Value {
	value := reflect.New(t)
	if k != nil && k.defaults != nil && protect(func() error { return s.types.For(t).Decode(noFields, value.Interface(), k.defaults) }) != nil {
		return reflect.New(t) // it is not stored as a struct
	}
	return value
}

// listMade adds what each Migrate of the kind makes of a record with nothing in it.
func (k *kind) listMade(p *shape.Process) {
	for i, m := range k.Migrations {
		value := reflect.New(m.To)
		err := protect(func() error {
			data, err := m.Apply(k.schema.types, k.defaults, noFields)
			if err == nil {
				err = k.schema.types.Decode(data, value.Interface())
			}
			return err
		})
		if err == nil {
			k.noteMade(p, i+2, "", fmt.Sprintf("its lifecycle.Migrate number %d", i+1), value)
		}
	}
}

func (k *kind) noteMade(p *shape.Process, version int, migration, by string, value reflect.Value) {
	made := shape.Made{Type: k.Name, Version: shape.Version(version), Migration: migration, By: by, Value: value.Elem(), Default: k.schema.blank(k, value.Type().Elem()).Elem()}
	if !slices.ContainsFunc(p.Made, func(m shape.Made) bool { return m.Type == made.Type && m.By == by }) {
		p.Made = append(p.Made, made)
	}
}

// standIn is a slot that only notes what a migration does.
type standIn struct {
	*schema
	process   *shape.Process
	migration *shape.Entry
	filled    bool // it has one blank value of each type
}

func (s standIn) Take(typeName string, as reflect.Type, each func(*state.Record, any)) {
	if s.migration.Part(typeName) == nil && s.types.Check(as) == nil {
		part, k := s.statePart(typeName, as), s.byName[typeName]
		part.Chained = k != nil && k.versionOf(as) > 0
		s.migration.Parts = append(s.migration.Parts, part)
	}
	if s.filled {
		each(&state.Record{ID: state.IDFor("stand-in"), Type: typeName}, s.blank(s.byName[typeName], as).Interface())
	}
}

func (s standIn) Put(r state.Record, value any) {
	version, chained := s.versionToPut(r.Type, reflect.TypeOf(value).Elem())
	if s.migration.Note(shape.Puts, r.Type, shape.Version(version)); !chained && !slices.Contains(s.migration.PutsLoosely, r.Type) {
		s.migration.PutsLoosely = append(s.migration.PutsLoosely, r.Type)
	}
	if chained && !reflect.ValueOf(value).IsNil() {
		s.byName[r.Type].noteMade(s.process, version, s.migration.Name, "migration "+s.migration.Name+" of the whole slot", reflect.ValueOf(value))
	}
}

func (s standIn) Reassign(_, _ state.SaveID, _ []string) { s.migration.Reassigns = true }
func (standIn) Move(state.SaveID, string)                {}
func (standIn) Destroy(state.SaveID, string)             {}
func (standIn) Destroyed(state.SaveID) bool              { return false }
