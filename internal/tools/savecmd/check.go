package savecmd

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/state"
)

func checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check [SLOT...]",
		Short: "Check slots for damage",
		Long: `Check every page and record of the given slots, or of all slots and the profile.
The exit status is 3 if one is damaged, and the error says how to rebuild it.`,
		Example:           "  reprise save check auto --dir data\n  reprise save check --dir data",
		ValidArgsFunction: completeSlots(-1),
		RunE:              run(check),
	}
}

// checked is a line of `save check --json`.
type checked struct {
	Slot    string `json:"slot"`
	Path    string `json:"path"`
	OK      bool   `json:"ok"`
	Records int    `json:"records"`
	Error   string `json:"error,omitempty"`
}

func check(cmd *cobra.Command, args []string) (err error) {
	var files []slotfile.File
	for _, arg := range args {
		files = append(files, source(cmd, arg))
	}
	if len(args) == 0 {
		if files, err = filesOf(cmd); err != nil {
			return err
		}
		if profile := storeOf(cmd).Profile(); isFile(profile.Path()) {
			files = append(files, profile)
		}
	}
	out := cmd.OutOrStdout()
	style, table := cmdline.StyleOf(out), cmdline.Table(out)
	var errs []error
	for _, file := range files {
		result := checked{Slot: label(file), Path: asGiven(cmd, file.Path())}
		result.Records, err = checkFile(file)
		verdict, detail := style.Green("ok"), cmdline.Count(result.Records, "record")
		if result.OK = err == nil; !result.OK {
			result.Error, errs = asGiven(cmd, err.Error()), append(errs, err)
			verdict, detail = style.Red("failed"), "see below"
		}
		if cmdline.WantsJSON(cmd) {
			errs = append(errs, cmdline.PrintJSON(out, result))
		} else {
			cmdline.Row(table, verdict, cmdline.Text(result.Slot), detail)
		}
	}
	if len(files) == 0 && !cmdline.WantsJSON(cmd) {
		cmdline.Row(table, "no slots in "+cmdline.Text(dirOf(cmd)))
	}
	return errors.Join(append(errs, table.Flush())...)
}

// checkFile adds to the store's checks those that need to look inside records.
func checkFile(file slotfile.File) (records int, err error) {
	slot, err := file.Read()
	if err != nil {
		return 0, err
	}
	seen := make(map[state.SaveID]bool, len(slot.Records))
	for i := range slot.Records {
		r := &slot.Records[i]
		err := codec.Valid(r.State)
		if seen[r.ID] {
			err = errors.New("its SaveID is used twice")
		}
		if seen[r.ID] = true; err != nil {
			return 0, fmt.Errorf("%s: %w", file.Path(), badState(r, err))
		}
	}
	return len(slot.Records), nil
}
