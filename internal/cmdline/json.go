package cmdline

import (
	"encoding/json"
	"io"

	"github.com/spf13/cobra"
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
