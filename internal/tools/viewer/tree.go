package viewer

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/cmdline"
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
	Members []field `json:"members,omitempty"`
	Size    int     `json:"size"`
}

// opened says how many items to show of the lists that the user has opened:
// "scenes", "scene/NAME", and a SaveID followed by the path of a field.
type opened map[string]int

func (o opened) shown(list string, usual int) int {
	return max(0, min(maxItems, cmp.Or(o[list], usual)))
}

// treeOf groups the records that a request finds by scene, and marks changes in
// them. The globals and the loaded scenes come first, and the others start closed.
func treeOf(r *request, records []state.Record, loaded []string, changes []records.Difference) tree {
	open, matches := param(r, "open", decode[opened]), finder(r.text("find"))
	byScene, firstOrder := map[string][]*state.Record{}, map[string]uint64{}
	for i := range records {
		if record := &records[i]; matches(recordOwner(record)) {
			byScene[record.Scene] = append(byScene[record.Scene], record)
			firstOrder[record.Scene] = min(record.Order, cmp.Or(firstOrder[record.Scene], record.Order))
		}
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
			s.Components = append(s.Components, componentOf(record, changes, open))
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

// finder matches a part of a type, scene or process, or the start of a SaveID.
func finder(text string) func(replay.Component) bool {
	text = strings.TrimSpace(text)
	name := cmdline.NameOf(text)
	return func(c replay.Component) bool {
		return text == "" || containsFold(c.Type, text) || containsFold(c.Scene, text) || containsFold(c.Process, text) ||
			name.Fit(c.ID, c.Type, c.Scene) != cmdline.NoFit
	}
}

func recordOwner(r *state.Record) replay.Component {
	return replay.Component{ID: r.ID, Type: r.Type, Scene: r.Scene, Process: r.Process}
}

func componentOf(record *state.Record, changes []records.Difference, open opened) component {
	w := fieldWalker{id: record.ID.String(), open: open, was: map[string]json.RawMessage{}, changed: map[string]bool{}}
	if i, found := slices.BinarySearchFunc(changes, record.ID, func(d records.Difference, id state.SaveID) int { return d.ID.Compare(id) }); found {
		w.note(changes[i].Changes)
	}
	return component{recordOwner(record), record.Version, builtIn(record.Type), w.walk("", "value", record.State, usualFields)}
}

// fieldWalker lists the open fields of one component.
type fieldWalker struct {
	id      string
	open    opened
	was     map[string]json.RawMessage
	changed map[string]bool // the paths in was, and those that lead to them
}

func (w *fieldWalker) note(changes []codec.Change) {
	for _, c := range changes {
		w.was[c.Field], w.changed[c.Field], w.changed["."] = c.From, true, true
		for i, char := range c.Field {
			if char == '.' || char == '[' {
				w.changed[c.Field[:i]] = true
			}
		}
	}
}

func (w *fieldWalker) walk(path, label string, value []byte, usual int) field {
	f := field{Path: cmp.Or(path, "."), Label: clip(label, shortText)}
	f.Changed, f.Was = w.changed[f.Path], clip(w.was[f.Path], shortText)
	shown := w.open.shown(w.id+f.Path, usual)
	for step, member := range codec.Members(value) {
		if f.Size++; f.Size <= shown {
			f.Members = append(f.Members, w.walk(path+step, strings.TrimPrefix(step, "."), member, 0))
		}
	}
	if f.Size <= shown && !slices.ContainsFunc(f.Members, func(m field) bool { return m.Path[len(path)] == '[' }) {
		slices.SortFunc(f.Members, func(a, b field) int { return cmp.Compare(a.Label, b.Label) }) // stored order is by length
	}
	if f.Members == nil {
		text, err := state.ToJSON(value)
		f.Value = cmp.Or(textOf(err), clip(text, shortText))
	}
	return f
}

// head returns the first n items, or all if there are fewer.
func head[T any](items []T, n int) []T { return items[:min(n, len(items))] }
