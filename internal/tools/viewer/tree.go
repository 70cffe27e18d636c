package viewer

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// How much of a state is shown until the user asks for more.
const (
	usualScenes     = 8
	usualComponents = 20 // of each scene
	usualFields     = 16 // of each component
	// maxItems is the longest that any of these lists grows.
	maxItems = 10_000
	// A value with more bytes than rowText can be opened, like a list.
	rowText = 32
)

// tree is the open part of a list of records.
type tree struct {
	Scenes []scene `json:"scenes"`
	Size   int     `json:"size"`
}

type scene struct {
	Name       string      `json:"name"`
	Components []component `json:"components"`
	Size       int         `json:"size"`
}

type component struct {
	replay.Component
	Version int   `json:"version"`
	BuiltIn bool  `json:"built_in"`
	State   field `json:"state"`
}

type field struct {
	Path    string  `json:"path"`
	Label   string  `json:"label"`
	Value   string  `json:"value"`
	Changed bool    `json:"changed,omitempty"`
	Was     string  `json:"was,omitempty"`
	Found   bool    `json:"found,omitempty"` // it holds the text that was searched for
	Long    bool    `json:"long,omitempty"`  // it has no members, and is too long for a row
	Members []field `json:"members,omitempty"`
	Size    int     `json:"size"`
	List    bool    `json:"list,omitempty"`
	From    int     `json:"from,omitempty"` // the index of the first of Members
}

// opened says how many items to show of the lists that the user has opened:
// "scenes", "scene/NAME", "changes", "changes/SAVEID", and a SaveID followed by the path of a field.
// With "from/" before it, a field's key says at which index its members start.
type opened map[string]int

func (o opened) shown(list string, usual int) int {
	return max(0, min(maxItems, cmp.Or(o[list], usual)))
}

// treeOf groups the records that a request finds by scene, and marks changes in
// them. The globals and the loaded scenes come first, and the others start closed.
func treeOf(r *request, records []state.Record, loaded []string, changes []records.Difference) tree {
	open, find := param(r, "open", decode[opened]), newSearch(r.text("find"))
	byScene, firstOrder := map[string][]*state.Record{}, map[string]uint64{}
	for _, record := range find.among(records) {
		byScene[record.Scene] = append(byScene[record.Scene], record)
		firstOrder[record.Scene] = min(record.Order, cmp.Or(firstOrder[record.Scene], record.Order))
	}
	left := func(scene string) bool { return scene != "" && !slices.Contains(loaded, scene) }
	names := slices.SortedFunc(maps.Keys(byScene), func(a, b string) int {
		return cmp.Or(last(a != "", b != ""), last(left(a), left(b)), cmp.Compare(firstOrder[a], firstOrder[b]), cmp.Compare(a, b))
	})
	t := tree{Scenes: []scene{}, Size: len(names)}
	for _, name := range head(names, open.shown("scenes", usualScenes)) {
		members, usual := byScene[name], usualComponents
		if left(name) && len(loaded) > 0 && r.text("find") == "" {
			usual = 0
		}
		slices.SortStableFunc(members, func(a, b *state.Record) int {
			return cmp.Or(last(builtIn(a.Type), builtIn(b.Type)), cmp.Compare(a.Process, b.Process), cmp.Compare(a.Order, b.Order))
		})
		s := scene{Name: name, Components: []component{}, Size: len(members)}
		for _, record := range head(members, open.shown("scene/"+name, usual)) {
			s.Components = append(s.Components, componentOf(record, changes, open, find))
		}
		t.Scenes = append(t.Scenes, s)
	}
	return t
}

// builtIn reports whether a type is Reprise's own, and not the game's.
func builtIn(componentType string) bool {
	return strings.HasPrefix(componentType, "reprise.") || strings.HasPrefix(componentType, "application-")
}

// last compares so that what is true sorts last.
func last(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func recordOwner(r *state.Record) replay.Component {
	return replay.Component{ID: r.ID, Type: r.Type, Scene: r.Scene, Process: r.Process}
}

func componentOf(record *state.Record, changes []records.Difference, open opened, find *search) component {
	c := component{Component: recordOwner(record), Version: record.Version, BuiltIn: builtIn(record.Type)}
	value, err := codec.Open(record.State)
	c.State = open.walk(record.ID.String(), "", "value", value, usualFields)
	if err != nil {
		c.State.Value = textOf(err)
	}
	find.mark(&c.State, value)
	if i, found := slices.BinarySearchFunc(changes, record.ID, func(d records.Difference, id state.SaveID) int { return d.ID.Compare(id) }); found {
		c.State.mark(changes[i].Changes())
	}
	return c
}

// walk lists the open fields of a value.
func (o opened) walk(id, path, label string, value codec.Value, usual int) field {
	f := field{Path: cmp.Or(path, "."), Label: clip(label, shortText), Size: value.Len(), List: value.IsList()}
	shown := o.shown(id+f.Path, usual)
	if shown == 0 || f.Size == 0 {
		f.Value = string(value.Brief(shortText))
		if f.Long = f.Size == 0 && len(f.Value) > rowText; f.Long && o[id+f.Path] > 0 {
			f.Value = string(value.Brief(wholeText))
		}
		return f
	}
	f.From = max(0, min(o["from/"+id+f.Path], f.Size-1))
	for step, member := range value.Members(f.From) {
		f.Members = append(f.Members, o.walk(id, path+step, strings.TrimPrefix(step, "."), member, 0))
		if len(f.Members) == shown {
			break
		}
	}
	if f.Size == len(f.Members) && !slices.ContainsFunc(f.Members, func(m field) bool { return m.Path[len(path)] == '[' }) {
		slices.SortFunc(f.Members, func(a, b field) int { return cmp.Compare(a.Label, b.Label) }) // stored order is by length
	}
	return f
}

// mark marks the listed fields that have changed, or hold one that has.
func (f *field) mark(changes iter.Seq[codec.Difference]) {
	listed := map[string]*field{}
	var note func(*field)
	note = func(f *field) {
		listed[f.Path] = f
		for i := range f.Members {
			note(&f.Members[i])
		}
	}
	note(f)
	for c := range changes {
		f.Changed = true
		if same := listed[c.Field]; same != nil {
			same.Changed, same.Was = true, changeOf(c, shortText).From
		}
		for i := range len(c.Field) {
			if c.Field[i] != '.' && c.Field[i] != '[' {
				continue
			}
			if holder := listed[c.Field[:i]]; holder != nil {
				holder.Changed = true
			}
		}
	}
}

// head returns the first n items, or all if there are fewer.
func head[T any](items []T, n int) []T { return items[:min(n, len(items))] }
