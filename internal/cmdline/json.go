package cmdline

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/parallel"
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

// PrintRecords ends a JSON object with the member "records". The gap goes before
// the key and each record. It holds only a few thousand as text at a time.
func PrintRecords(w io.Writer, records []*state.Record, gap string) error {
	const atOnce, share = 4096, 256
	text, comma := []byte(gap+`"records":[`), ""
	for some := range slices.Chunk(records, atOnce) {
		texts := make([][]byte, len(some))
		err := parallel.Shares(len(some), share, func(from, to int) (err error) {
			for i := from; i < to && err == nil; i++ {
				texts[i], err = some[i].MarshalJSON()
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%w: %w", state.ErrDamaged, err)
		}
		for _, record := range texts {
			text, comma = append(append(append(text, comma...), gap...), record...), ","
		}
		if _, err := w.Write(text); err != nil {
			return err
		}
		text = text[:0]
	}
	_, err := w.Write(append(text, gap+"]}\n"...))
	return err
}
