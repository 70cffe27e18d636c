package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/reprise/reprise/internal/codec"
)

var null = codec.Parts{Sort: codec.SortNull}.Value()

// walker edits one state or payload.
type walker struct {
	*Editor
	thing  Thing
	root   place
	isJSON bool
	steps  []string // to the present place, for people

	// A shared value is stored in one place, and is secret if any that leads to it is.
	homes map[string]place // by path; nil if nothing is shared
	path  []byte           // the keys that lead to the present place, if there are homes
	grown bool             // the homes have changed
}

// skips reports whether some data is sure to need no change.
func (w *walker) skips(data []byte, at place) bool {
	switch {
	case at.matters(), w.homes != nil:
		return false
	case at.reach != InData: // it may have the text of an error
		return w.mode == learning
	}
	return w.mode != replacing || !w.values.mayBeIn(data)
}

func (w *walker) whole(state codec.Value) codec.Value {
	if w.root.matters() && state.MayShare() {
		mode := w.mode
		w.mode, w.homes = surveying, map[string]place{}
		for w.grown = true; w.grown; {
			w.grown = false
			w.value(state, w.root.with(w.homes[""]))
		}
		w.mode, w.root = mode, w.root.with(w.homes[""])
	}
	return w.value(state, w.root)
}

func (w *walker) value(v codec.Value, at place) codec.Value {
	if w.skips(v, at) {
		return v
	}
	if at.secret && w.mode == masking {
		return null
	}
	p := v.Parts()
	was := slices.Clone(p.Inner)
	switch opaque := at.opaque(); {
	case p.Sort == codec.SortNull:
	case p.Sort == codec.SortShared:
		w.shared(p.Inner, at)
	case p.Sort == codec.SortPointer:
		p.Inner[0] = w.value(p.Inner[0], at)
	case opaque != nil:
		return w.zero(v, opaque)
	case p.Sort == codec.SortList:
		for i := range p.Inner {
			p.Inner[i] = w.inner("[]", w.index(i), p.Inner[i], at.item(i))
		}
	case p.Sort == codec.SortMap:
		p.Inner = w.pairs(p.Inner, at)
	case at.matters():
		return w.standIn(v, p, at)
	default:
		return w.unmarked(v, p, at.reach)
	}
	if slices.EqualFunc(was, p.Inner, func(a, b codec.Value) bool { return bytes.Equal(a, b) }) {
		return v
	}
	return p.Value()
}

// index returns the key by which a path names an item, if paths matter.
func (w *walker) index(i int) codec.Value {
	if w.homes == nil {
		return nil
	}
	return codec.Parts{Sort: codec.SortWhole, Text: strconv.Itoa(i)}.Value()
}

// inner edits the part of the present value that has a key.
func (w *walker) inner(step string, key, v codec.Value, at place) codec.Value {
	steps, path := len(w.steps), len(w.path)
	if w.steps = append(w.steps, step); w.homes != nil {
		w.path = append(w.path, key...)
		at = at.with(w.homes[string(w.path)])
	}
	v = w.value(v, at)
	w.steps, w.path = w.steps[:steps], w.path[:path]
	return v
}

func (w *walker) pairs(pairs []codec.Value, at place) (kept []codec.Value) {
	for i := 0; i < len(pairs); i += 2 {
		key, v := pairs[i], pairs[i+1]
		if w.isFar(key, len(w.path)) {
			kept = append(kept, key, w.far(key, v))
			continue
		}
		edited, in, step := w.member(key, at)
		if in.secret && w.mode == masking { // a field may be left out while it is empty
			if step == "[]" {
				kept = append(kept, edited, null)
			}
			continue
		}
		kept = append(kept, edited, w.inner(step, key, v, in))
	}
	return kept
}

// The members of the library's own payloads that have more than its own words.
var libraryMembers = map[string]Reach{"cause": InError, "text": InError, "error": InError, "slot": InData, "custom": InData, "by": InData, "key": InData, "scene": InData}

// member edits a key, and returns the place of its value and the step that leads there.
func (w *walker) member(key codec.Value, at place) (edited codec.Value, in place, step string) {
	p := key.Parts()
	name := p.Text
	if p.Sort == codec.SortWhole {
		name = "[" + name + "]"
	}
	keyAt, in, field := at.member(name, w.isJSON)
	switch {
	case field != "":
		return key, in, "." + field
	case at.reach == InLibrary, at.reach == InError && !at.matters():
		in.reach = InLibrary
		if reach, ok := libraryMembers[name]; ok {
			in.reach = reach
		}
		return key, in, "." + name
	case !keyAt.matters() && w.words[name]:
		return key, in, "." + name
	}
	return w.key(key, keyAt), in, "[]"
}

// key edits the key of a map. A mask leaves its secrets in, or it could not be told from another.
func (w *walker) key(key codec.Value, at place) codec.Value {
	homes := w.homes
	w.steps, w.homes = append(w.steps, "[key]"), nil // no path leads into a key
	defer func() { w.steps, w.homes = w.steps[:len(w.steps)-1], homes }()
	p := key.Parts()
	namedByJSON := w.isJSON && p.Sort == codec.SortText && (at.isList() || at.find(codec.KindStruct, codec.KindCases, codec.KindBool) != nil)
	switch {
	case w.mode == masking && namedByJSON: // editing it has changed the order of its members
		name := jsontext.Value(p.Text)
		_ = name.Canonicalize(jsontext.CanonicalizeRawInts(false)) // which leaves a malformed one as it is
		p.Text = string(name)
	case w.mode == masking:
		return key
	case namedByJSON:
		p.Text = string(w.inJSON([]byte(p.Text), at))
	default:
		return w.value(key, at)
	}
	return p.Value()
}

func (w *walker) isFar(key codec.Value, pathLength int) bool {
	return w.homes != nil && pathLength == 0 && key.Parts().Text == codec.FarName
}

// far edits the shared values that have no place of their own. What leads to each says what it is.
func (w *walker) far(key, list codec.Value) codec.Value {
	p := list.Parts()
	if p.Sort != codec.SortList {
		return w.value(list, place{secret: true})
	}
	w.path = append(w.path, key...)
	for i := range p.Inner {
		if _, known := w.homes[string(key)+string(w.index(i))]; known || w.mode != surveying {
			p.Inner[i] = w.inner("[shared]", w.index(i), p.Inner[i], place{secret: !known})
		}
	}
	w.path = w.path[:0]
	return p.Value()
}

// shared edits the keys on the path to a shared value, as they are edited where they are stored.
func (w *walker) shared(keys []codec.Value, from place) {
	var path []byte
	at := w.root
	for i, key := range keys {
		switch p := key.Parts(); {
		case w.isFar(key, len(path)):
			at = place{}
		case p.Sort == codec.SortWhole && (at.isList() || !at.matters() && len(p.Text) < longNumber):
			index, _ := strconv.Atoi(p.Text)
			at = at.item(max(index, 0))
		default:
			keys[i], at, _ = w.member(key, at)
		}
		path = append(path, key...)
		at = at.with(w.homes[string(path)])
	}
	if w.mode == surveying {
		was, known := w.homes[string(path)]
		is := was.with(from)
		w.homes[string(path)], w.grown = is, w.grown || !known || len(is.nodes) != len(was.nodes) || is.secret != was.secret
	}
}

// zero edits a secret of a type that takes only certain values.
func (w *walker) zero(v codec.Value, opaque *node) codec.Value {
	if bytes.Equal(v, opaque.Zero) || w.mode == surveying {
		return v
	}
	if p := v.Parts(); !opaque.Few && len(p.Inner) == 0 {
		w.standIn(v, p, place{secret: true}) // its copies are still looked for
	}
	w.leaveOut()
	if distinct := w.distinct(v, opaque.Kind); distinct != nil {
		return distinct
	}
	return opaque.Zero
}

// standIn edits a secret that has no parts. One that is empty or 0 stays, since games test for that.
func (w *walker) standIn(v codec.Value, p codec.Parts, at place) codec.Value {
	if w.mode == masking {
		return null
	}
	most, isNumber := at.largest()
	switch {
	case w.mode == surveying, p.Sort == codec.SortText && p.Text == "", p.Sort == codec.SortBytes && strings.Trim(p.Text, "\x00") == "":
		return v
	case p.Sort == codec.SortWhole, p.Sort == codec.SortText && isNumber && w.isJSON: // a key, or a member that is quoted
		if p.Text != "0" {
			n, err := w.values.number(p.Text, w.where)
			p.Text, w.err = strconv.Itoa((n-1)%most+1), cmp.Or(w.err, err)
		}
	case p.Sort == codec.SortText && w.isJSON && at.find(codec.KindBytes) != nil:
		raw, err := base64.StdEncoding.DecodeString(p.Text)
		if err != nil {
			raw = []byte(p.Text)
		}
		p.Text = base64.StdEncoding.EncodeToString([]byte(ofLength(w.secretText(string(raw), true), len(raw))))
	case p.Sort == codec.SortBytes:
		p.Text = ofLength(w.secretText(p.Text, true), len(p.Text))
	case p.Sort == codec.SortText, p.Sort == codec.SortID:
		p.Text = w.secretText(p.Text, false)
	}
	edited := p.Value()
	if !bytes.Equal(edited, v) {
		w.leaveOut()
	}
	return edited
}

func (w *walker) secretText(text string, binary bool) (standIn string) {
	v, err := w.values.text(text, binary, w.where)
	w.err = cmp.Or(w.err, err)
	return v.standIn
}

// unmarked edits a value that has no parts, and may hold a copy of a secret.
func (w *walker) unmarked(v codec.Value, p codec.Parts, reach Reach) codec.Value {
	was := p.Text
	switch {
	case p.Sort == codec.SortText, p.Sort == codec.SortBytes, p.Sort == codec.SortID && w.isJSON:
		p.Text = w.text(was, reach, w.where)
	case p.Sort == codec.SortWhole && reach == InData && w.mode == replacing && len(was) >= longNumber:
		if secret := w.values.numbers[was]; secret != nil {
			w.copied(secret, w.where())
			p.Text = secret.standIn
		}
	}
	if p.Text == was {
		return v
	}
	return p.Value()
}
