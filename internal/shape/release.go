// Package shape describes the shapes and names of all that a game stores, writes
// that as text, and finds what a later build would lose or misread of it.
package shape

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
)

// Release is what a game stores: the host's part, and then each guest's.
type Release []*Process

// Process is what the host or one guest stores.
type Process struct {
	Name     string // of the game, or of the guest
	Entries  []*Entry
	Changes  []Change
	Authored []Authored

	// The file does not have the rest.

	// AnyScene says that only loading a scene shows whether this build has it.
	AnyScene bool
	// Unbuilt has the scenes whose builders fail in a new game, and "" for Setup.
	Unbuilt []string
	// Made has what the migrations of this build make.
	Made []Made
	// Update returns the components of an earlier release, as this build's changes leave them. It fails if one of those has a mistake.
	Update func(earlier *Process) ([]Authored, error)
}

// Entry is one thing that is stored under a name.
type Entry struct {
	Class Class
	Name  string
	Scope string // of a type: "", [Profile] or [Unsaved]
	Parts []Part
	Facts []Fact

	// These are of a migration, and the file does not have them.
	PutsLoosely []string // the types that it puts as a struct outside their Migrate chains
	Reassigns   bool
}

// Class says what an entry is.
type Class string

// The classes, in the order of the file.
const (
	Type      Class = "type"
	Event     Class = "event"
	Command   Class = "command"
	Query     Class = "query"
	Signal    Class = "signal"
	Task      Class = "task"
	Scene     Class = "scene"
	Scenes    Class = "scenes"    // the one entry, named "remembered", for the data of all scenes
	Migration Class = "migration" // of the whole slot, named by [MigrationName]
)

var classes = []Class{Type, Event, Command, Query, Signal, Task, Scene, Scenes, Migration}

// thing returns the set of names that an entry's name is one of.
func (c Class) thing() erased.Thing {
	if c == Event || c == Command || c == Query || c == Signal {
		return erased.ThingTopic
	}
	return erased.Thing(c)
}

// The scopes of a type that no slot holds.
const (
	Profile = "profile"
	Unsaved = "unsaved"
)

// Part is one of the shapes of an entry.
type Part struct {
	// Role is a type's [Version], the name of a type that a migration takes, or one of the constants below.
	Role  string
	Shape *codec.Shape
	// Chained says that a migration takes this shape through the type's own Migrate chain. The file does not have it.
	Chained bool
}

// The roles of the parts of topics, tasks and scenes.
const (
	Payload   = "payload"
	Converted = "converted" // a shape that the payload once had. A topic lists them oldest first
	Answer    = "answer"
	Input     = "input"
	Result    = "result"
	Data      = "data"
)

// Change says that a name has been replaced, or removed if Now is empty.
type Change struct {
	Thing       erased.Thing
	Former, Now string
}

// Version returns the role of a version of a type.
func Version(n int) string { return "v" + strconv.Itoa(n) }

// MigrationName names the n'th migration of a module, or of the game itself if that is empty.
func MigrationName(module string, n int) string {
	if module == "" {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s/%d", module, n)
}

// Key is the name under which a slot has the shape of some records.
func Key(process, typ string, version int) string {
	if process != "" {
		typ = process + "/" + typ
	}
	return typ + "@" + strconv.Itoa(max(version, 1))
}

// IsBuiltIn reports whether a record's type is one of the library's own, such as that of the world. A slot has no shapes for those.
func IsBuiltIn(typ string) bool { return strings.HasPrefix(typ, "reprise.") }

// Find returns the entry that a name stands for, or nil. All topics share one set of names.
func (p *Process) Find(class Class, name string) *Entry {
	if i := slices.IndexFunc(p.Entries, func(e *Entry) bool { return e.Name == name && e.Class.thing() == class.thing() }); i >= 0 {
		return p.Entries[i]
	}
	return nil
}

// Part returns the first shape with a role, or nil.
func (e *Entry) Part(role string) *codec.Shape {
	if i := slices.IndexFunc(e.Parts, func(p Part) bool { return p.Role == role }); i >= 0 {
		return e.Parts[i].Shape
	}
	return nil
}

// latest returns what a thing is called now, or "" if it has been removed.
func (p *Process) latest(thing erased.Thing, name string) string {
	renamed := map[string]string{}
	for _, c := range p.Changes {
		if c.Thing == thing {
			renamed[c.Former] = c.Now
		}
	}
	return codec.Latest(renamed, name)
}

func (p *Process) sortedEntries() []*Entry {
	return slices.SortedStableFunc(slices.Values(p.Entries), func(a, b *Entry) int {
		if order := slices.Index(classes, a.Class) - slices.Index(classes, b.Class); order != 0 || a.Class == Migration {
			return order
		}
		return cmp.Compare(a.Name, b.Name)
	})
}

// Shapes yields every shape in the release once, at any depth.
func (r Release) Shapes() iter.Seq[*codec.Shape] {
	var all []*codec.Shape
	seen := map[*codec.Shape]bool{nil: true}
	var visit func(s *codec.Shape)
	visit = func(s *codec.Shape) {
		if !seen[s] {
			seen[s], all = true, append(all, s)
			visit(s.Key)
			visit(s.Elem)
			for _, f := range s.Fields {
				visit(f.Shape)
			}
		}
	}
	for _, p := range r {
		for _, e := range p.Entries {
			for _, part := range e.Parts {
				visit(part.Shape)
			}
		}
	}
	return slices.Values(all)
}
