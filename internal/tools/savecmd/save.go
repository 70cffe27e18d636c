// Package savecmd is the `save` command, which inspects and edits slots
// without the game's code and beside a running game.
package savecmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/shell"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/state"
)

const defaultDir = "data"

// Command returns `save`, with any extra commands among its own.
func Command(extra ...*cobra.Command) *cobra.Command {
	commands := []*cobra.Command{
		listCommand(), showCommand(), diffCommand(), checkCommand(),
		exportCommand(), importCommand(), setCommand(), copyCommand(), removeCommand(),
	}
	save := cmdline.Group("save", "Inspect and edit saved games", append(commands, extra...)...)
	save.Long = `Inspect and edit saved games, also while the game runs.

SLOT is the name of a slot in the data folder, or the path of a slot's file.
A command that changes a slot keeps the old file beside it, as NAME.db.1.bak.`
	save.PersistentFlags().String("dir", defaultDir, "the game's data `folder`, or a report to read")
	_ = save.MarkPersistentFlagDirname("dir") // the flag exists
	return save
}

func dirOf(cmd *cobra.Command) string {
	dir, _ := cmd.Flags().GetString("dir")
	return dir
}

func storeOf(cmd *cobra.Command) slotfile.Folder {
	return slotfile.Folder(cmp.Or(reportCopy(cmd), dirOf(cmd)))
}

// filesOf returns every slot of the data folder, which has to exist.
func filesOf(cmd *cobra.Command) ([]slotfile.File, error) {
	if info, err := os.Stat(dirOf(cmd)); reportCopy(cmd) == "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("there is no data folder %s: name the game's with --dir", dirOf(cmd))
	}
	return storeOf(cmd).Files()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func hasSlotExtension(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == layout.SlotExt || extension == ".bak"
}

// destination resolves a SLOT that need not exist. A slot of that very name
// comes first, since a name can be any text.
func destination(cmd *cobra.Command, arg string) slotfile.File {
	named := storeOf(cmd).File(arg)
	if hasSlotExtension(arg) && !isFile(named.Path()) {
		return slotfile.At(arg)
	}
	return named
}

// source resolves a SLOT that should exist, whatever its file is called.
func source(cmd *cobra.Command, arg string) slotfile.File {
	file := destination(cmd, arg)
	bare := filepath.Base(arg) == arg && cmd.Flags().Changed("dir")
	if !isFile(file.Path()) && isFile(arg) && !bare {
		return slotfile.At(arg)
	}
	return file
}

// label is what to call a slot that could not be read.
func label(file slotfile.File) string {
	if file.Name() != "" {
		return file.Name()
	}
	return file.Path()
}

// run wraps a command's work: it tells a failure from wrong use, and points
// somebody who named a missing slot to the list.
func run(work func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := withReport(cmd, func() error { return work(cmd, args) })
		_, system := errors.AsType[*fs.PathError](err)
		switch {
		case errors.Is(err, fs.ErrNotExist) && !system:
			return fmt.Errorf("%w\nlist the slots with: %s ls --dir %s", err, cmd.Parent().CommandPath(), shell.Quote(dirOf(cmd)))
		case errors.Is(err, slotfile.ErrBusy):
			return fmt.Errorf("%w: %w", cmdline.ErrFailed, err)
		}
		return cmdline.SystemFailure(err)
	}
}

// completeSlots offers slot names for the first count arguments, or for all if
// count is negative. Where none fits, the shell offers files.
func completeSlots(count int) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		if count >= 0 && len(args) >= count {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		files, _ := storeOf(cmd).Files() // offer what there is
		for _, file := range files {
			names = append(names, file.Name())
		}
		return cmdline.Offer(typed, names), cobra.ShellCompDirectiveDefault
	}
}

// recordsOf returns the records of a SLOT, or none, for completion.
func recordsOf(cmd *cobra.Command, arg string) []state.Record {
	slot, err := source(cmd, arg).Read()
	if err != nil {
		return nil
	}
	return slot.Records
}
