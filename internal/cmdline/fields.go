package cmdline

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// MaxText is the most bytes of one value that text for people ever has. Only --json gives more.
const MaxText = 64 << 10

// StateOf returns a record's state, or an error that says which record is damaged.
func StateOf(r *state.Record) (codec.Value, error) {
	if err := codec.Valid(r.State); err != nil {
		return nil, fmt.Errorf("%w: record %s (%s): %w", state.ErrDamaged, r.ID, r.Type, err)
	}
	return r.State, nil
}

// State is [Value] for a part of a state. One that is cut short says how many items it has, if it is a list.
func State(v codec.Value, whole bool) string {
	limit := utf8.UTFMax * maxShownValue
	if whole {
		limit = MaxText
	}
	shown := Value(v.Brief(limit), whole)
	if strings.HasSuffix(shown, "…") && v.IsList() {
		shown += " (" + Count(v.Len(), "item") + ")"
	}
	return shown
}

// Change is [Style.Arrow] for parts of two states.
func (s Style) Change(d codec.Difference, whole bool) string {
	return s.Arrow(d.From.Brief(MaxText), d.To.Brief(MaxText), whole)
}

// Field is the path of a part of each record. If it is empty, that is the whole state.
type Field string

// AddField adds the flag --field.
func AddField(cmd *cobra.Command) *Field {
	return (*Field)(cmd.Flags().String("field", "", "only this `path` of each state, such as .At.X or .Tiles[70000]"))
}

// Narrow returns the records that have the field, with its value as their state.
// That none has it is an error, since a mistyped path would otherwise show nothing.
func (f Field) Narrow(records []*state.Record) (narrowed []*state.Record, err error) {
	if f == "" {
		return records, nil
	}
	for _, r := range records {
		value, err := StateOf(r)
		if err == nil {
			value, err = value.At(string(f))
		}
		if err != nil {
			return nil, err
		}
		if part := *r; len(value) > 0 {
			part.State, narrowed = value, append(narrowed, &part)
		}
	}
	if len(narrowed) == 0 {
		return nil, fmt.Errorf("no record that was picked has %s: leave --field out to see their fields", Clip(string(f)))
	}
	return narrowed, nil
}

// PrintMembers shows the value of the field, a member to a line, each with its path. It
// prints at most maxRows of them, unless whole, and returns how many it has left out.
func (f Field) PrintMembers(w io.Writer, v codec.Value, maxRows int, whole bool) (left int, err error) {
	table, path := Table(w), codec.Prefix(string(f))
	if left = v.Len(); left == 0 {
		Row(table, "  "+cmp.Or(Text(path), "."), State(v, whole))
	}
	for step, member := range v.Members(0) {
		if maxRows--; !whole && maxRows < 0 {
			break
		}
		Row(table, "  "+Value([]byte(path+step), whole), State(member, whole))
		left--
	}
	return left, table.Flush()
}
