package shape

import (
	"fmt"
	"reflect"

	"github.com/reprise/reprise/internal/codec"
)

// Made is a struct that a migration has made of records with nothing in them, beside that struct's defaults.
type Made struct {
	Type, Version  string
	Migration      string // the name of its entry, or "" for one of the type's own
	By             string // that, in words
	Value, Default reflect.Value
}

// made requires that a released migration gives its default to a field that is newer than the last release.
// A player who has had that release gets the default, so one who has skipped it must too.
func (c *checker) made(was, now *Entry) {
	for _, m := range c.now.Made {
		if earlier := was.Part(m.Version); m.Type == now.Name && earlier != nil && (m.Migration == "" || c.was.Find(Migration, m.Migration) != nil) {
			c.newFields(fmt.Sprintf("%s, %s ", c.name(was), m.Version), m, earlier, now.Part(m.Version))
		}
	}
}

func (c *checker) newFields(where string, m Made, was, now *codec.Shape) {
	if was.Kind != codec.KindStruct || now.Kind != codec.KindStruct || m.Value.Type() != now.Go {
		return
	}
	for _, f := range now.Fields {
		inner := m
		if inner.Value, inner.Default = m.Value.FieldByName(f.Go.Name), m.Default.FieldByName(f.Go.Name); !inner.Value.IsValid() || inner.Default.IsZero() {
			continue
		}
		switch earlier := formerOf(f, was); {
		case earlier != nil:
			c.newFields(where+"."+f.Name, inner, earlier.Shape, f.Shape)
		case inner.Value.IsZero():
			c.report(where+"."+f.Name, fmt.Sprintf("is new and has a default, but %s leaves it at zero", m.By), "set it there too, for the players who skip a release")
		}
	}
}

// formerOf returns the field of an earlier struct that a field takes its value from, or nil.
func formerOf(f codec.Member, was *codec.Shape) *codec.Member {
	for i := range was.Fields {
		if new(comparison).find(&codec.Shape{Fields: []codec.Member{f}}, was.Fields[i].Name) != nil {
			return &was.Fields[i]
		}
	}
	return nil
}
