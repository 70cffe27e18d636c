package secret

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/reprise/reprise/internal/codec"
)

// maxPlaces is how many marked places an editor lists, and how many copies.
const maxPlaces = 1000

// Editor goes through states, payloads and texts. It changes none of them, and
// returns the very bytes that it was given if it has nothing to replace.
//
// A report takes two passes. In the first the editor only learns the secrets, and after
// [Editor.Settle] it replaces them: in their marked places, and wherever else they turn up.
type Editor struct {
	*Marks
	// Seq is where in a log the editor is, for its findings.
	Seq uint64

	mode   mode
	values values
	places map[string]bool
	copies map[string]Copy
	err    error
}

type mode uint8

const (
	learning mode = iota
	replacing
	masking
	surveying // it only finds where shared values are stored
)

// Copy is a secret in a place that is not marked.
type Copy struct {
	Place  string `json:"place"`
	Origin string `json:"origin"`        // a marked place that has the value
	Seq    uint64 `json:"seq,omitempty"` // at which it was first seen, or 0 in a slot
}

// NewEditor begins the first pass.
func NewEditor(m *Marks) *Editor {
	return &Editor{Marks: m, values: values{texts: map[string]*value{}, numbers: map[string]*value{}, serials: map[string]int{}}, places: map[string]bool{}, copies: map[string]Copy{}}
}

// NewMask returns an editor that drops every secret, and the text of every error. Two
// values that differ only in those come out the same. The results are only for comparing.
func NewMask(m *Marks) *Editor { return &Editor{Marks: m, mode: masking} }

// Settle ends the first pass, and forgets its error.
func (e *Editor) Settle() {
	e.values.settle(e.words)
	e.mode, e.err = replacing, nil
}

// Err says why the editor's results must not be used, if they must not.
func (e *Editor) Err() error { return e.err }

// Places lists the marked places in which values have been replaced.
func (e *Editor) Places() []string { return slices.Sorted(maps.Keys(e.places)) }

// Copies lists the other places in which they have been, in order of seq.
func (e *Editor) Copies() []Copy {
	return slices.SortedFunc(maps.Values(e.copies), func(a, b Copy) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Place, b.Place)) })
}

// State edits the CBOR of a thing.
func (e *Editor) State(of Thing, data []byte) []byte {
	w := e.walker(of, InData)
	if len(data) == 0 || w.skips(data, w.root) {
		return data
	}
	if codec.Valid(data) != nil {
		return w.unreadable(data)
	}
	return w.whole(data)
}

// JSON edits a payload, an answer, or the state of a client.
func (e *Editor) JSON(of Thing, data []byte) []byte { return e.walker(of, InData).json(data) }

// Library edits the JSON of one of the library's own messages.
func (e *Editor) Library(of Thing, data []byte) []byte { return e.walker(of, InLibrary).json(data) }

// Unknown edits JSON whose type cannot be told, and which is therefore secret as a whole.
func (e *Editor) Unknown(of Thing, data []byte) []byte {
	w := e.walker(of, InData)
	w.root.secret = true
	return w.json(data)
}

// Drop returns the JSON that stands for some other, of which nothing can be kept.
func (e *Editor) Drop(of Thing, data []byte) []byte {
	if len(data) == 0 {
		return data
	}
	e.walker(of, InData).leaveOut()
	return []byte(`"` + unreadable + `"`)
}

// Text edits a text that is not marked. where names its place.
func (e *Editor) Text(where, text string, reach Reach) string {
	return e.text(text, reach, func() string { return where })
}

func (e *Editor) text(text string, reach Reach, where func() string) string {
	if e.mode == masking && reach == InError {
		return ""
	} else if e.mode != replacing {
		return text
	}
	return e.values.replace(text, reach, func(v *value) { e.copied(v, where()) })
}

func (e *Editor) copied(v *value, where string) {
	if _, known := e.copies[where]; !known && len(e.copies) < maxPlaces {
		e.copies[where] = Copy{where, v.origin, e.Seq}
	}
}

func (e *Editor) walker(of Thing, reach Reach) *walker {
	w := &walker{Editor: e, thing: of, root: place{reach: reach}}
	for _, t := range e.trees[of.String()] {
		w.root.add(t[0])
	}
	return w
}

// json goes through JSON as the state that stands for it.
func (w *walker) json(data []byte) []byte {
	escaped := w.mode == replacing && bytes.IndexByte(data, '\\') >= 0
	if len(data) == 0 || !escaped && w.skips(data, w.root) {
		return data
	}
	w.isJSON = true
	return w.inJSON(data, w.root)
}

func (w *walker) inJSON(data []byte, at place) []byte {
	state, err := codec.FromPlainJSON(data)
	if err != nil {
		return w.unreadable(data)
	}
	edited := w.value(state, at)
	// Of two members with one name, the state has only the last.
	if bytes.Equal(edited, state) && (w.mode == learning || !hasTwins(data)) {
		return data
	}
	if data, err = codec.ToPlainJSON(edited); err != nil {
		return []byte(unreadable)
	}
	return data
}

func hasTwins(data []byte) bool { return !jsontext.Value(data).IsValid() }

// unreadable is neither JSON nor a state, like what it stands in for.
const unreadable = "secret"

func (w *walker) unreadable(data []byte) []byte {
	if !w.root.matters() {
		return []byte(w.text(string(data), InError, w.where))
	}
	w.leaveOut()
	return []byte(unreadable)
}

// leaveOut notes that a value in the present place has been replaced.
func (w *walker) leaveOut() {
	if w.mode == replacing && len(w.places) < maxPlaces {
		w.places[w.where()] = true
	}
}

// where names the present place. It has only the game's own words, and no key or index.
func (w *walker) where() string {
	return strings.TrimSpace(w.thing.String() + " " + strings.Join(w.steps, ""))
}
