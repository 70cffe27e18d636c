package notices

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
)

// Command returns the command notices.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "notices PROGRAM...",
		Short: "Gather the licences and notices that must ship with a program",
		Long: `Gather the licence and notice files of Go, of each package that the programs link,
and of the files that those embed. PROGRAM is a file that go build has made, for any
system or for a browser. Run this in the module that it was built in.

It exits with 1 if a module has no licence, or an embedded folder named vendor,
node_modules or third_party has none.`,
		Example: "  reprise notices bin/mygame -o NOTICES.txt",
		Args:    cobra.MinimumNArgs(1),
	}
	to := cmd.Flags().StringP("output", "o", "", "the `file` to write (default standard output)")
	own := cmd.Flags().StringSlice("own", nil, "a `module` of your own, which needs no licence")
	cmd.RunE = func(cmd *cobra.Command, programs []string) error {
		notices, err := Gather(cmd.Context(), "", programs, *own)
		switch {
		case errors.Is(err, ErrUnlicensed):
			return fmt.Errorf("%w: %w", cmdline.ErrFailed, err)
		case err != nil:
			return err
		case *to != "":
			err = os.WriteFile(*to, []byte(Text(notices)), 0o644)
		case !cmdline.WantsJSON(cmd):
			_, err = io.WriteString(cmd.OutOrStdout(), Text(notices))
		}
		if err == nil && cmdline.WantsJSON(cmd) {
			err = cmdline.PrintJSON(cmd.OutOrStdout(), notices)
		}
		return err
	}
	return cmd
}
