package savecmd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/state"
)

// assignment is what `save set` was asked to do.
type assignment struct {
	field, value string
	force        bool
}

func setCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set SLOT --id ID --field PATH --value JSON",
		Short: "Change one field of one record",
		Long: `Change one field of the one record that --id, --type and --scene pick.
The value is JSON, as ` + "`show`" + ` prints it; where a string is stored, it needs no quotes.`,
		Example: `  reprise save set auto --dir data --id 6f1c --field .At.X --value 3
  reprise save set auto --dir data --type player --field .Name --value Ann`,
		Args:              cmdline.Takes(1, 1),
		ValidArgsFunction: completeSlots(1),
	}
	only := cmdline.AddSelection(cmd, recordsOf)
	var a assignment
	cmd.Flags().StringVar(&a.field, "field", "", "the field's `path`, such as .At.X or .Items[3]")
	cmd.Flags().StringVar(&a.value, "value", "", "the new value, as `JSON`")
	cmd.Flags().BoolVarP(&a.force, "force", "f", false, "allow a field or a value that the type has no room for")
	_ = errors.Join(cmd.MarkFlagRequired("field"), cmd.MarkFlagRequired("value")) // the flags exist
	cmd.MarkFlagsOneRequired("id", "type")
	cmd.RunE = run(func(cmd *cobra.Command, args []string) (err error) {
		file := source(cmd, args[0])
		var result struct {
			outcome
			ID state.SaveID `json:"id"`
			codec.Change
		}
		var line string
		result.Backup, err = file.Edit(func(slot *state.Slot) (bool, error) {
			r, err := pickOne(only, slot.Records)
			if err != nil {
				return false, err
			}
			before := r.State
			shapes := shapesOf(slot)
			if slot.Shapes == nil {
				shapes.texts = file.ProfileShapes()
			}
			change, err := a.apply(r, shapes)
			result.Unchecked = shapes.lacking(*r)
			if err != nil {
				return false, fmt.Errorf("record %s (%s): %w", r.ID, r.Type, err)
			}
			result.Slot, result.Path, result.ID = slot.Meta.Slot, file.Path(), r.ID
			if cmdline.WantsJSON(cmd) {
				result.Change = change.Change()
			}
			style := cmdline.StyleOf(cmd.OutOrStdout())
			line = fmt.Sprintf("%s  %s  %s  %s", cmdline.Abbreviator(slot.Records)(r.ID), style.Cyan(cmdline.Text(r.Type)),
				cmdline.Text(a.field), style.Change(change, false))
			slotfile.MarkEdited(&slot.Meta)
			return !bytes.Equal(before, r.State), nil
		})
		if err != nil {
			return err
		}
		return conclude(cmd, result, line+notChecked(result.Unchecked), result.Backup)
	})
	return cmd
}

// pickOne returns the only record that matches.
func pickOne(only *cmdline.Selection, records []state.Record) (*state.Record, error) {
	picked := only.Pick(records)
	switch len(picked) {
	case 0:
		return nil, errors.New("no record matches: `save show` lists them")
	case 1:
		return picked[0], nil
	}
	var names []string
	short := cmdline.Abbreviator(records)
	for _, r := range picked[:min(len(picked), 5)] {
		names = append(names, fmt.Sprintf("%s (%s)", short(r.ID), r.Type))
	}
	return nil, fmt.Errorf("%d records match, such as %s: pick one with --id", len(picked), strings.Join(names, ", "))
}

// apply sets the field. If the record's type has no shape, the stored value is the only
// guide to what would still load.
func (a *assignment) apply(r *state.Record, shapes *shapes) (change codec.Difference, err error) {
	old, err := cmdline.StateOf(r)
	if err != nil {
		return change, err
	}
	from, err := old.At(a.field)
	if err != nil {
		return change, err
	}
	guess := shapes.of(r) == nil && !a.force
	if len(from) == 0 && guess {
		return change, fmt.Errorf("it has no %s: `save show --id` lists its fields, and --force adds one", a.field)
	}
	value := []byte(a.value)
	if kindOf(from) == "a string" && !strings.HasPrefix(a.value, `"`) && !a.force && utf8.Valid(value) {
		value, _ = json.Marshal(a.value) // any string can be marshalled
	}
	changed, err := codec.SetField(r.State, a.field, value)
	if _, malformed := errors.AsType[*codec.JSONError](err); malformed {
		return change, fmt.Errorf("--value is not JSON: %w", err)
	} else if err != nil {
		return change, cmp.Or(shapes.misspelt(r, a.field), err)
	}
	if misfit := shapes.newMisfit(r, changed); misfit != nil && !a.force {
		return change, fmt.Errorf("%w\nthe game that saved the slot would not load that; --force sets it anyway", misfit)
	}
	to, err := codec.Value(changed).At(a.field)
	if err != nil {
		return change, err
	}
	if was, is := kindOf(from), kindOf(to); was != is && was != "" && is != "" && guess {
		return change, fmt.Errorf("%s holds %s and %s is %s, which the game may not load: add --force to set it anyway", a.field, was, cmdline.State(to, false), is)
	}
	r.State = changed
	return codec.Difference{Field: a.field, From: from, To: to}, nil
}

// kindOf names the kind of a value as [state.ToJSON] writes it. Null, which
// fits many kinds, has none.
func kindOf(v codec.Value) string {
	value := v.Brief(100)
	has := func(prefix string) bool { return bytes.HasPrefix(value, []byte(prefix)) }
	var id state.SaveID
	switch {
	case len(value) == 0, has("null"):
		return ""
	case has(`"`) && len(value) == len(id.String())+2 && json.Unmarshal(value, &id) == nil:
		return "a SaveID"
	case has(`"`), has(`{"$string"`), has(`{"$text"`):
		return "a string"
	case has("true"), has("false"):
		return "a boolean"
	case has(`{"$ref"`):
		return "a shared pointer"
	case has("["):
		return "a list"
	case has(`{"$bytes"`):
		return "bytes"
	case has(`{"$float"`), has(`{"$number"`), !has("{") && bytes.ContainsAny(value, ".e"):
		return "a float"
	case has("{"):
		return "an object"
	}
	return "a whole number"
}
