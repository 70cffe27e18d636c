package savecmd

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/state"
)

const (
	maxRows  = 100 // of output for people, without --all
	maxWidth = 80  // characters of one value, without --all
	shortID  = 8   // characters of a SaveID, unless more are needed to tell two apart
)

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// brief makes a value safe to print and, unless whole, short.
func brief(value []byte, whole bool) string {
	if len(value) == 0 {
		return "(none)"
	}
	if !whole {
		if start := fmt.Sprintf("%.*s", maxWidth, value); len(start) < len(value) {
			return cmdline.Text(start) + "…"
		}
	}
	return cmdline.Text(string(value))
}

func sceneLabel(scene string) string { return cmp.Or(cmdline.Text(scene), "(global)") }

// abbreviator returns a function that shortens SaveIDs as far as keeps those of
// the given records apart.
func abbreviator(lists ...[]state.Record) func(state.SaveID) string {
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

// printRow writes one line of a [cmdline.Table].
func printRow(w io.Writer, cells ...string) { fmt.Fprintln(w, strings.Join(cells, "\t")) }

func printMore(w io.Writer, left int, noun string) {
	if left > 0 {
		fmt.Fprintf(w, "… and %s: narrow with --scene, --type or --id, or add --all\n", plural(left, "more "+noun))
	}
}
