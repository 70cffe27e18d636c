package savecmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/state"
)

func copyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cp SLOT SLOT",
		Short: "Copy a slot",
		Long:  "Copy a slot, checking it on the way. A destination that ends in .db is a path.",
		Example: `  reprise save cp auto "before the boss" --dir data
  reprise save cp auto to-share.db --dir data
  reprise save cp data/saves/auto.db.1.bak auto --dir data --force`,
		Args:              cmdline.Takes(2, 2),
		ValidArgsFunction: completeSlots(2),
	}
	force := addForce(cmd)
	cmd.RunE = run(func(cmd *cobra.Command, args []string) error {
		slot, err := source(cmd, args[0]).Read()
		if err != nil {
			return err
		}
		return put(cmd, destination(cmd, args[1]), slot, *force, nil)
	})
	return cmd
}

func addForce(cmd *cobra.Command) *bool {
	return cmd.Flags().BoolP("force", "f", false, "replace an existing slot, keeping it as a backup")
}

func put(cmd *cobra.Command, file slotfile.File, slot *state.Slot, force bool, unchecked []string) (err error) {
	result := outcome{Slot: cmp.Or(file.Name(), slot.Meta.Slot), Path: file.Path(), Records: len(slot.Records), Unchecked: unchecked}
	if force {
		result.Backup, err = file.Replace(slot)
	} else if err = file.Create(slot); errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s already exists: choose another name, or add --force to replace it and keep a backup", file.Path())
	}
	if err != nil {
		return err
	}
	return conclude(cmd, result, fmt.Sprintf("wrote %s to %s", cmdline.Count(result.Records, "record"), cmdline.Text(file.Path()))+notChecked(unchecked), result.Backup)
}

func removeCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm SLOT",
		Short:             "Remove a slot, keeping a backup",
		Long:              "Remove a slot, damaged or not. Its file is kept as a backup, which `cp` brings back.",
		Example:           "  reprise save rm auto-5 --dir data",
		Args:              cmdline.Takes(1, 1),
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
			return conclude(cmd, outcome{Slot: label(file), Path: file.Path(), Backup: backup}, "removed "+cmdline.Text(label(file)), backup)
		}),
	}
}
