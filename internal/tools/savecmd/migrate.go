package savecmd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// migration is what `save migrate --json` prints.
type migration struct {
	outcome
	OK      bool                 `json:"ok"`
	DryRun  bool                 `json:"dry_run"`
	Changes []records.Difference `json:"-"` // they are streamed
	Errors  []string             `json:"errors"`
}

// Migrate returns `save migrate`, which needs the game's code, for [Command].
func Migrate(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate SLOT",
		Short: "Bring a slot's records up to this build's versions",
		Long: `Decode every record and run its migrations, as a load would, and write the result.
If a record fails, nothing is written and the exit status is 1.`,
		Example:           "  GAME save migrate auto --dir data --dry-run",
		Args:              cmdline.Takes(1, 1),
		ValidArgsFunction: completeSlots(1),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would change, and write nothing")
	all := addAll(cmd)
	cmd.RunE = run(func(cmd *cobra.Command, args []string) error {
		file := source(cmd, args[0])
		result := migration{DryRun: *dryRun, Errors: []string{}}
		var records []state.Record
		upgrade := func(slot *state.Slot) (bool, error) {
			result.Slot, result.Path, result.Records, records = slot.Meta.Slot, file.Path(), len(slot.Records), slot.Records
			return result.upgrade(machine.WithApplication(game), slot)
		}
		slot, err := file.Read()
		if err == nil && *dryRun {
			_, err = upgrade(slot)
		} else if err == nil {
			result.Backup, err = file.Edit(upgrade)
		}
		if err != nil {
			return err
		}
		return errors.Join(result.print(cmd, records, *all), result.failure(*all))
	})
	return cmd
}

func (m *migration) print(cmd *cobra.Command, records []state.Record, all bool) (err error) {
	out := cmd.OutOrStdout()
	if cmdline.WantsJSON(cmd) {
		return cmp.Or(cmdline.OpenJSON(out, m), cmdline.PrintDiffs(out, "changes", m.Changes))
	}
	if len(m.Changes) > 0 {
		err = printDiffs(out, m.Changes, cmdline.Abbreviator(records), all)
	}
	return cmp.Or(err, conclude(cmd, m, m.summary(), m.Backup))
}

// upgrade migrates slot in place, and reports whether to write it.
func (m *migration) upgrade(game *lifecycle.Game, slot *state.Slot) (bool, error) {
	if slot.Meta.Game != "" && slot.Meta.Game != game.Name {
		return false, fmt.Errorf("the slot was saved by the game %q, and this is %q", slot.Meta.Game, game.Name)
	}
	upgraded, errs := machine.Upgrade(game, slot)
	for _, err := range errs {
		m.Errors = append(m.Errors, err.Error())
	}
	upgraded.Shapes = map[string]string{}
	maps.Copy(upgraded.Shapes, slot.Shapes)
	maps.Copy(upgraded.Shapes, machine.SlotShapes(game))
	changes, err := records.Diff(slot.Records, upgraded.Records)
	m.OK, m.Changes, *slot = len(errs) == 0, changes, *upgraded
	return m.OK && len(changes) > 0, err
}

func (m *migration) summary() string {
	switch {
	case !m.OK:
		return "nothing was written"
	case len(m.Changes) == 0:
		return fmt.Sprintf("%s is up to date: its %s would load", cmdline.Text(m.Slot), cmdline.Count(m.Records, "record"))
	case m.DryRun:
		return "nothing was written: run without --dry-run to migrate"
	}
	return "migrated " + cmdline.Text(m.Slot)
}

func (m *migration) failure(all bool) error {
	if m.OK {
		return nil
	}
	shown := m.Errors
	if !all && len(shown) > maxRows {
		shown = append(shown[:maxRows:maxRows], "…")
	}
	return fmt.Errorf("%w: %s would not load:\n  %s", cmdline.ErrFailed, cmdline.Count(len(m.Errors), "record"), strings.Join(shown, "\n  "))
}
