package savecmd

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
)

// maxRows is how many rows people get without --all.
const maxRows = 100

func addAll(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("all", false, "print every line, and values in full")
}

func printMore(w io.Writer, left int, noun string) {
	if left > 0 {
		fmt.Fprintf(w, "… and %s: narrow with --scene, --type or --id, or add --all\n", cmdline.Count(left, "more "+noun))
	}
}

// outcome is what a command that changes a slot prints with --json.
type outcome struct {
	Slot    string `json:"slot"`
	Path    string `json:"path"`
	Records int    `json:"records,omitempty"`
	Backup  string `json:"backup,omitempty"`
	// Unchecked names the types of the records that were written with no shape to check them against.
	Unchecked []string `json:"unchecked,omitempty"`
}

// conclude prints result as JSON, or else a line for people and the backup.
func conclude(cmd *cobra.Command, result any, line, backup string) error {
	if cmdline.WantsJSON(cmd) {
		return cmdline.PrintJSON(cmd.OutOrStdout(), result)
	}
	if backup != "" {
		line += "\nthe old file is kept as " + cmdline.Text(backup)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), line)
	return err
}
