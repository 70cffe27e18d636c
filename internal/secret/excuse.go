package secret

import (
	"bytes"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/codec"
)

// A secret may happen to be part of one of the game's own constants. A report then has a
// stand-in where a replay writes the constant, and the two texts must count as the same.

// Excuse returns a recorded state with the replayed one's texts, wherever those differ only at its stand-ins.
func Excuse(recorded, replayed []byte) []byte {
	if bytes.Equal(recorded, replayed) || codec.Valid(recorded) != nil || codec.Valid(replayed) != nil {
		return recorded
	}
	return excuse(recorded, replayed)
}

// ExcusesJSON reports whether two payloads differ only at the recorded one's stand-ins.
func ExcusesJSON(recorded, replayed []byte) bool {
	was, errWas := codec.FromPlainJSON(recorded)
	is, errIs := codec.FromPlainJSON(replayed)
	return errWas == nil && errIs == nil && bytes.Equal(excuse(was, is), is)
}

func excuse(was, is codec.Value) codec.Value {
	if bytes.Equal(was, is) || !bytes.Contains(was, []byte(standInStart)) {
		return was
	}
	one, other := was.Parts(), is.Parts()
	switch {
	case one.Sort != other.Sort:
		return was
	case one.Sort == codec.SortText && standsFor(one.Text, other.Text):
		return is
	case len(one.Inner) == 0, len(one.Inner) != len(other.Inner):
		return was
	case one.Sort == codec.SortMap:
		excusePairs(one.Inner, other.Inner)
	default:
		for i := range one.Inner {
			one.Inner[i] = excuse(one.Inner[i], other.Inner[i])
		}
	}
	if bytes.Equal(one.Value(), other.Value()) {
		return is // which may be packed
	}
	return one.Value()
}

// excusePairs edits the keys and values of a recorded map. A key that has a stand-in may have sorted elsewhere.
func excusePairs(was, is []codec.Value) {
	values := map[string]codec.Value{}
	for i := 0; i < len(is); i += 2 {
		values[string(is[i])] = is[i+1]
	}
	var strays []int
	for i := 0; i < len(was); i += 2 {
		if v, ok := values[string(was[i])]; ok {
			delete(values, string(was[i]))
			was[i+1] = excuse(was[i+1], v)
		} else if bytes.Contains(was[i], []byte(standInStart)) {
			strays = append(strays, i)
		}
	}
	for j := 0; j < len(is) && len(strays) > 0; j += 2 {
		if values[string(is[j])] == nil {
			continue
		}
		fits := func(i int) bool {
			return bytes.Equal(excuse(was[i], is[j]), is[j]) && bytes.Equal(excuse(was[i+1], is[j+1]), is[j+1])
		}
		if at := slices.IndexFunc(strays, fits); at >= 0 {
			copy(was[strays[at]:], is[j:j+2])
			strays = slices.Delete(strays, at, at+1)
		}
	}
}

// standsFor reports whether a text is a recorded one, but that it may have something else in the place of
// each stand-in. That must be long enough to have been taken for a copy, and must not be another stand-in.
func standsFor(recorded, text string) bool {
	before, standIn, rest := cutStandIn(recorded)
	text, same := strings.CutPrefix(text, before)
	for same && standIn != "" {
		between, next, after := cutStandIn(rest)
		end := -1
		switch {
		case next == "" && strings.HasSuffix(text, between):
			end = len(text) - len(between)
		case next != "" && strings.HasPrefix(text, standIn+between):
			end = len(standIn)
		case next != "" && len(text) >= shortValue:
			end = strings.Index(text[shortValue:], between) + shortValue // too short if it is not there
		}
		if end < shortValue {
			return false
		}
		_, inner, _ := cutStandIn(text[:end])
		same, text, standIn, rest = inner == "" || text[:end] == standIn, text[end+len(between):], next, after
	}
	return same && text == ""
}

// cutStandIn cuts a text around its first stand-in. If it has none, all of it comes before.
func cutStandIn(text string) (before, standIn, after string) {
	for at := 0; ; {
		i := strings.Index(text[at:], standInStart)
		if i < 0 {
			return text, "", ""
		}
		at += i + len(standInStart)
		if after = strings.TrimLeft(text[at:], "0123456789"); len(after) < len(text[at:]) {
			return text[:at-len(standInStart)], text[at-len(standInStart) : len(text)-len(after)], after
		}
	}
}
