package viewer

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// search finds components by their names or, if no name fits, by text in their state.
type search struct {
	words   []string
	text    string // squeezed
	byValue bool   // no name has fitted
}

func newSearch(text string) *search { return &search{words: strings.Fields(text), text: squeeze(text)} }

// squeezer takes out what differs between JSON and the way that the page shows it.
var squeezer = strings.NewReplacer(" ", "", `"`, "", ":", "")

func squeeze(text string) string { return squeezer.Replace(strings.ToLower(text)) }

// among returns the records that it finds.
func (s *search) among(lists ...[]state.Record) []*state.Record {
	found := pick(lists, s.names)
	if s.byValue = len(found) == 0; s.byValue {
		found = pick(lists, func(r *state.Record) bool {
			value, err := codec.Open(r.State)
			return err == nil && s.holds("", value)
		})
	}
	return found
}

func pick(lists [][]state.Record, fits func(*state.Record) bool) (found []*state.Record) {
	for _, list := range lists {
		for i := range list {
			if fits(&list[i]) {
				found = append(found, &list[i])
			}
		}
	}
	return found
}

// names reports whether each word is in a record's type, scene or process, or starts its SaveID.
func (s *search) names(r *state.Record) bool {
	return !slices.ContainsFunc(s.words, func(word string) bool {
		return !containsFold(r.Type, word) && !containsFold(r.Scene, word) && !containsFold(r.Process, word) &&
			cmdline.NameOf(word).Fit(r.ID, r.Type, r.Scene) == cmdline.NoFit
	})
}

func (s *search) holds(label string, value codec.Value) bool {
	return strings.Contains(squeeze(label+string(value.JSON())), s.text)
}

// mark marks the rows under f that hold the text. whole is the component's state.
func (s *search) mark(f *field, whole codec.Value) {
	if !s.byValue {
		return
	}
	if value, err := whole.At(f.Path); err == nil && f.Members == nil {
		f.Found = s.holds(f.Label, value)
	}
	for i := range f.Members {
		s.mark(&f.Members[i], whole)
	}
}
