package cmdline

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/goccy/go-json/jsontext"
	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/parallel"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// AddJSONFlag gives root and every command below it the flag --json.
func AddJSONFlag(root *cobra.Command) {
	root.PersistentFlags().Bool("json", false, "print only JSON on standard output")
}

// WantsJSON reports whether --json was given.
func WantsJSON(cmd *cobra.Command) bool {
	on, _ := cmd.Flags().GetBool("json")
	return on
}

// PrintJSON writes v as one line of JSON.
func PrintJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// OpenJSON writes a struct as a JSON object that is still open for more members.
func OpenJSON(w io.Writer, v any) error {
	var text bytes.Buffer
	if err := PrintJSON(&text, v); err != nil {
		return err
	}
	_, err := w.Write(append(bytes.TrimSuffix(text.Bytes(), []byte("}\n")), ','))
	return err
}

// PrintDiffs ends a JSON object with a member that lists differences. It holds none of them as text.
func PrintDiffs(w io.Writer, key string, diffs []records.Difference) error {
	out := bufio.NewWriterSize(w, 64<<10) // it keeps its first error, for Flush
	fmt.Fprintf(out, "%q:[", key)
	var field []byte
	for i := range diffs {
		if i > 0 {
			fmt.Fprint(out, ",")
		}
		if err := OpenJSON(out, &diffs[i]); err != nil {
			return err
		}
		gap := `"changes":[`
		for c := range diffs[i].Changes() {
			field, _ = jsontext.AppendQuote(field[:0], c.Field) // a path is UTF-8
			fmt.Fprintf(out, `%s{"field":%s`, gap, field)
			if err := cmp.Or(printMember(out, `,"from":`, c.From), printMember(out, `,"to":`, c.To), out.WriteByte('}')); err != nil {
				return err
			}
			gap = ","
		}
		fmt.Fprint(out, "]}")
	}
	fmt.Fprint(out, "]}\n")
	return out.Flush()
}

// printMember writes a value after its key, unless it is empty.
func printMember(out *bufio.Writer, key string, value codec.Value) error {
	if len(value) == 0 {
		return nil
	}
	fmt.Fprint(out, key)
	return value.WriteJSON(out)
}

// PrintRecords ends a JSON object with the member "records". The gap goes before
// the key and each record. It holds only a few megabytes as text at a time.
func PrintRecords(w io.Writer, records []*state.Record, gap string) error {
	const atOnce, share, large = 4096, 256, 1 << 10
	out, comma := bufio.NewWriterSize(w, 64<<10), ""
	fmt.Fprint(out, gap+`"records":[`)
	for some := range slices.Chunk(records, atOnce) {
		texts := make([][]byte, len(some))
		err := parallel.Shares(len(some), share, func(from, to int) (err error) {
			for i := from; i < to && err == nil; i++ {
				r := *some[i]
				if len(r.State) > large {
					_, err = StateOf(&r)
					r.State = nil // it is streamed
				}
				if err == nil {
					texts[i], err = r.MarshalJSON()
				}
			}
			return err
		})
		if errors.Is(err, state.ErrDamaged) {
			return err
		} else if err != nil {
			return fmt.Errorf("%w: %w", state.ErrDamaged, err)
		}
		for i, text := range texts {
			fmt.Fprint(out, comma+gap)
			if comma = ","; len(some[i].State) > large {
				fmt.Fprintf(out, "%s", text[:len(text)-1])
				_ = printMember(out, `,"state":`, some[i].State) // Flush reports it
				text = text[len(text)-1:]
			}
			fmt.Fprintf(out, "%s", text)
		}
		if err := out.Flush(); err != nil {
			return err
		}
	}
	fmt.Fprint(out, gap+"]}\n")
	return out.Flush()
}
