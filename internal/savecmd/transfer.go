package savecmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// maxImport is the most text that `save import` reads, in bytes.
const maxImport = 1 << 30

func exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "export SLOT",
		Short:             "Print a slot as JSON",
		Long:              "Print a slot as JSON, one record to a line. `import` gives back the same slot.",
		Example:           "  reprise save export auto --dir data > auto.json",
		Args:              takes(1),
		ValidArgsFunction: completeSlots(1),
		RunE: run(func(cmd *cobra.Command, args []string) error {
			slot, err := source(cmd, args[0]).Read()
			if err != nil {
				return err
			}
			return writeDocument(cmd.OutOrStdout(), slot.Meta.Slot, &slot.Meta, new(filter).pick(slot.Records), "\n")
		}),
	}
}

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "import FILE",
		Short:   "Make a slot from exported JSON",
		Long:    "Make a slot from what `export` printed, edited or not. A FILE of - is standard input.",
		Example: "  reprise save import auto.json --dir data --slot edited",
		Args:    takes(1),
	}
	name := cmd.Flags().String("slot", "", "the new slot's `name` (default: the one in the file)")
	_ = cmd.RegisterFlagCompletionFunc("slot", completeSlots(-1)) // the flag exists
	force := addForce(cmd)
	cmd.RunE = run(func(cmd *cobra.Command, args []string) error {
		text, err := readText(cmd, args[0])
		if err != nil {
			return err
		}
		slot, err := readDocument(args[0], text)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("slot") {
			slot.Meta.Slot = *name
		}
		if err := state.CheckSlotName(slot.Meta.Slot); err != nil {
			return fmt.Errorf("%w: give one with --slot", err)
		}
		return put(cmd, storeOf(cmd).File(slot.Meta.Slot), slot, *force)
	})
	return cmd
}

// readText returns a file as UTF-8, whichever encoding its BOM names.
func readText(cmd *cobra.Command, path string) ([]byte, error) {
	in := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && (info.IsDir() || info.Size() > maxImport) {
			return nil, errNotImportable(path)
		}
		in = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxImport+1))
	if len(text) > maxImport {
		return nil, errNotImportable(path)
	}
	return text, err
}

func errNotImportable(path string) error {
	return fmt.Errorf("%s: want a file of at most %d MiB", path, maxImport>>20)
}

func copyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cp SLOT SLOT",
		Short: "Copy a slot",
		Long:  "Copy a slot, checking it on the way. A destination that ends in .db is a path.",
		Example: `  reprise save cp auto "before the boss" --dir data
  reprise save cp auto to-share.db --dir data
  reprise save cp data/saves/auto.db.1.bak auto --dir data --force`,
		Args:              takes(2),
		ValidArgsFunction: completeSlots(2),
	}
	force := addForce(cmd)
	cmd.RunE = run(func(cmd *cobra.Command, args []string) error {
		slot, err := source(cmd, args[0]).Read()
		if err != nil {
			return err
		}
		return put(cmd, destination(cmd, args[1]), slot, *force)
	})
	return cmd
}

func addForce(cmd *cobra.Command) *bool {
	return cmd.Flags().BoolP("force", "f", false, "replace an existing slot, keeping it as a backup")
}

// outcome is what a command that changes a slot prints with --json.
type outcome struct {
	Slot    string `json:"slot"`
	Path    string `json:"path"`
	Records int    `json:"records,omitempty"`
	Backup  string `json:"backup,omitempty"`
}

// report prints result as JSON, or else a line for people and the backup.
func report(cmd *cobra.Command, result any, line, backup string) error {
	if cmdline.WantsJSON(cmd) {
		return cmdline.PrintJSON(cmd.OutOrStdout(), result)
	}
	if backup != "" {
		line += "\nthe old file is kept as " + cmdline.Text(backup)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), line)
	return err
}

func put(cmd *cobra.Command, file savestore.File, slot *state.Slot, force bool) (err error) {
	result := outcome{Slot: cmp.Or(file.Name(), slot.Meta.Slot), Path: file.Path(), Records: len(slot.Records)}
	if force {
		result.Backup, err = file.Replace(slot)
	} else if err = file.Create(slot); errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s already exists: choose another name, or add --force to replace it and keep a backup", file.Path())
	}
	if err != nil {
		return err
	}
	return report(cmd, result, fmt.Sprintf("wrote %s to %s", plural(result.Records, "record"), cmdline.Text(file.Path())), result.Backup)
}

func removeCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm SLOT",
		Short:             "Remove a slot, keeping a backup",
		Long:              "Remove a slot, damaged or not. Its file is kept as a backup, which `cp` brings back.",
		Example:           "  reprise save rm auto-5 --dir data",
		Args:              takes(1),
		ValidArgsFunction: completeSlots(1),
		RunE: run(func(cmd *cobra.Command, args []string) error {
			file := source(cmd, args[0])
			if !hasSlotExtension(file.Path()) { // make sure that it is a slot at all
				if _, err := file.Meta(); err != nil {
					return err
				}
			}
			backup, err := file.Discard()
			if err != nil {
				return err
			}
			return report(cmd, outcome{Slot: label(file), Path: file.Path(), Backup: backup}, "removed "+cmdline.Text(label(file)), backup)
		}),
	}
}
