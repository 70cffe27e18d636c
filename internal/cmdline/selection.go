package cmdline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// Selection picks records. Its zero value picks all.
type Selection struct {
	ID, Type string // ID is a [Name]
	Scene    *string
}

// AddSelection adds the flags --id, --type and --scene. Their values are
// completed from the records that sample finds in the command's first argument.
func AddSelection(cmd *cobra.Command, sample func(cmd *cobra.Command, arg string) []state.Record) *Selection {
	s := new(Selection)
	cmd.Flags().StringVar(&s.ID, "id", "", "only this `component`: a SaveID, the start of one, or a type")
	cmd.Flags().StringVar(&s.Type, "type", "", "only components of this `type`")
	scene := cmd.Flags().String("scene", "", "only components of this `scene`; \"\" means the globals")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("scene") {
			s.Scene = scene
		}
		if cmd.Flags().Changed("id") && s.ID == "" || cmd.Flags().Changed("type") && s.Type == "" {
			return errors.New("--id and --type cannot be empty: leave them out to pick every component")
		}
		return nil
	}
	each := func(word func(state.Record) string) func([]state.Record) []string {
		return func(records []state.Record) (words []string) {
			for _, r := range records {
				words = append(words, word(r))
			}
			return words
		}
	}
	for flag, words := range map[string]func([]state.Record) []string{
		"id":    Names,
		"type":  each(func(r state.Record) string { return r.Type }),
		"scene": each(func(r state.Record) string { return r.Scene }),
	} {
		CompleteFlag(cmd, flag, func(cmd *cobra.Command, arg string) []string { return words(sample(cmd, arg)) })
	}
	return s
}

// Pick returns the selected records, in the order of the lists.
func (s *Selection) Pick(lists ...[]state.Record) (picked []*state.Record) {
	name, best := NameOf(s.ID), FitsID
	for _, records := range lists {
		for i := range records {
			r, fit := &records[i], best
			if s.Type != "" && r.Type != s.Type || s.Scene != nil && r.Scene != *s.Scene {
				continue
			}
			if s.ID != "" {
				fit = name.Fit(r.ID, r.Type, r.Scene)
			}
			if fit > best {
				picked, best = nil, fit
			}
			if fit == best {
				picked = append(picked, r)
			}
		}
	}
	return picked
}

// Diff returns how the selected records differ. Selecting none is an error,
// since a mistyped flag would otherwise pass for "no differences".
func (s *Selection) Diff(from, to []state.Record) ([]records.Difference, error) {
	selected := map[state.SaveID]bool{}
	for _, r := range s.Pick(from, to) {
		selected[r.ID] = true
	}
	if len(selected) == 0 && *s != (Selection{}) {
		return nil, errors.New("no component matches on either side: check --id, --type and --scene, or leave them out")
	}
	diffs, err := records.Diff(from, to)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", state.ErrDamaged, err)
	}
	return slices.DeleteFunc(append([]records.Difference{}, diffs...), func(d records.Difference) bool { return !selected[d.ID] }), nil
}
