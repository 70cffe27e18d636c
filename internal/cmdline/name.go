package cmdline

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/reprise/reprise/state"
)

// shortID is how many characters of a SaveID are printed, unless more are needed to tell two apart.
const shortID = 8

// ShortID returns the start of a SaveID.
func ShortID(id state.SaveID) string { return id.String()[:shortID] + "…" }

// Abbreviator returns a function that shortens SaveIDs as far as keeps those of
// the given records apart.
func Abbreviator(lists ...[]state.Record) func(state.SaveID) string {
	var ids []state.SaveID
	for _, records := range lists {
		for i := range records {
			ids = append(ids, records[i].ID)
		}
	}
	slices.SortFunc(ids, state.SaveID.Compare)
	ids = slices.Compact(ids)
	return func(id state.SaveID) string {
		text, length := id.String(), shortID
		at, _ := slices.BinarySearchFunc(ids, id, state.SaveID.Compare)
		for _, other := range ids[max(at-1, 0):min(at+2, len(ids))] {
			for other != id && strings.HasPrefix(other.String(), text[:length]) {
				length++
			}
		}
		return text[:length]
	}
}

// Name is what a person calls a component: its type, SCENE/TYPE, its SaveID, or
// the start of that as the tools print it.
type Name struct{ text, digits string }

var punctuation = strings.NewReplacer("-", "", "{", "", "}", "", "…", "", "...", "")

// NameOf reads a name. Any text is one, though it may fit nothing.
func NameOf(text string) Name {
	digits := strings.ToLower(punctuation.Replace(text))
	if strings.Trim(digits, "0123456789abcdef") != "" {
		digits = ""
	}
	return Name{text, digits}
}

// Fit is how well a name fits a component. A name stands for those that it fits
// best, so a type called "bee" does not bring in the SaveIDs that start so.
type Fit int

// The fits, from worst to best.
const (
	NoFit Fit = iota
	FitsID
	FitsType
)

// Fit compares the name with a component.
func (n Name) Fit(id state.SaveID, typ, scene string) Fit {
	switch {
	case n.text == typ, scene != "" && n.text == scene+"/"+typ:
		return FitsType
	case n.digits != "" && strings.HasPrefix(hex.EncodeToString(id[:]), n.digits):
		return FitsID
	}
	return NoFit
}

// Names lists the types and SaveIDs of records, for completion.
func Names(records []state.Record) (names []string) {
	for i := range records {
		names = append(names, records[i].Type, records[i].ID.String())
	}
	return names
}
