package release

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/shape"
	"github.com/reprise/reprise/lifecycle"
)

const defaultFile = "shapes.txt"

// Command returns `release`.
func Command(game *lifecycle.Game) *cobra.Command {
	check := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Find what this build would lose or misread of earlier releases' data",
		Long: `Compare this build with FILE, ` + defaultFile + ` by default, and print the declaration that mends
each change that would lose or misread stored data. The exit status is 1 if there is one.
Run it in the game's module: it reads the values of constants from the source.`,
		Example: "  GAME release check",
		Args:    cmdline.Takes(0, 1),
		RunE:    run(game, Check),
	}
	record := &cobra.Command{
		Use:   "record [FILE]",
		Short: "Add what this build stores to the file that later builds are checked against",
		Long: `Write the shapes and names of all that this build stores to FILE, ` + defaultFile + ` by default.
Do so for each release, and commit the file. While the check fails, nothing is written.`,
		Example: "  GAME release record",
		Args:    cmdline.Takes(0, 1),
		RunE:    run(game, Record),
	}
	return cmdline.Group("release", "Check that an update still reads all that earlier releases stored", check, record)
}

func run(game *lifecycle.Game, work func(*lifecycle.Game, string) (shape.Verdict, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		path := append(args, defaultFile)[0]
		record := strings.TrimSpace(cmd.Parent().CommandPath() + " record " + strings.Join(args, ""))
		verdict, err := work(game, path)
		switch {
		case errors.Is(err, errNoSource):
			return fmt.Errorf("%w: %w", cmdline.ErrFailed, err)
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("there is no %s to compare this build with: name the file, or make it with: %s", path, record)
		case err != nil:
			return cmdline.SystemFailure(err)
		}
		var differs error
		if len(verdict.Problems) > 0 {
			differs = cmdline.ErrDiffers
		}
		if cmdline.WantsJSON(cmd) {
			return cmp.Or(cmdline.PrintJSON(cmd.OutOrStdout(), struct {
				OK   bool   `json:"ok"`
				File string `json:"file"`
				shape.Verdict
			}{differs == nil, path, verdict}), differs)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), cmdline.Lines(report(verdict, path, record)))
		return cmp.Or(err, differs)
	}
}

func report(verdict shape.Verdict, path, record string) string {
	var out strings.Builder
	for _, p := range verdict.Problems {
		fmt.Fprintf(&out, "%v\n\n", p)
	}
	switch {
	case len(verdict.Problems) > 0:
		return fmt.Sprintf("%s%s would lose or misread stored data. %s is as it was.\n%s", &out, cmdline.Count(len(verdict.Problems), "change"), path, Hint(path))
	case verdict.Recorded:
		return fmt.Sprintf("ok: %s has all that this build stores", path)
	}
	return fmt.Sprintf("ok: this build reads all that %s has, and stores more. Before you release it, run: %s", path, record)
}
