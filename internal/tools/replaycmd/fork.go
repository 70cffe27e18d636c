package replaycmd

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/shell"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

type forked struct {
	Slot   string `json:"slot"`
	Path   string `json:"path"`
	Seq    uint64 `json:"seq"`
	Backup string `json:"backup,omitempty"`
}

func forkCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fork LOG --dir FOLDER --slot NAME",
		Short: "Turn a recorded moment into a slot to play on from",
		Long: `Turn a recorded moment into a slot to play on from. This also rebuilds a damaged
slot. A slot that is whole is replaced only with --force. Either way the old file
is kept as a backup.`,
		Example: `  GAME replay fork report.zip --at 4811 --dir scratch --slot before
  GAME run --dir scratch --load before`,
		Args: cmdline.Takes(1, 1),
	}
	at := addAt(cmd)
	dir := cmd.Flags().String("dir", "data", "the data `folder` to write the slot in")
	name := cmd.Flags().String("slot", "", "the slot's `name`")
	force := cmd.Flags().Bool("force", false, "replace a slot of that name")
	_ = cmd.MarkFlagDirname("dir") // the flag exists
	cmd.RunE = onLog(func(cmd *cobra.Command, log *replay.Log, _ []string) error {
		if err := valid.SlotName(*name); err != nil {
			return fmt.Errorf("--slot: %w", err)
		}
		return withPlayer(game, log, *at, func(_ *replay.Log, seq uint64, player *replay.Player) error {
			if err := player.Seek(cmd.Context(), seq); err != nil {
				return err
			}
			doubts, err := lookup.ForkDoubts(cmd.Context(), player)
			if err != nil {
				return err
			}
			slot, err := player.Fork(*name)
			if err != nil {
				return err
			}
			file := slotfile.Folder(*dir).File(*name)
			f := forked{Slot: *name, Path: file.Path(), Seq: player.Seq()}
			if f.Backup, err = place(slot, file, *force); err != nil {
				return err
			}
			for _, doubt := range doubts {
				warn(cmd, "not exact: %s", doubt)
			}
			if log.Header().Redacted {
				warn(cmd, "the slot has the report's stand-ins, such as \"secret1\", in place of the game's secrets: for a slot to give to the player, fork their own logs")
			}
			return output(cmd, f, func(p *printer) error {
				p.printf("wrote the game after seq %d to %s", f.Seq, cmdline.Text(f.Path))
				if f.Backup != "" {
					p.printf("the old file is %s", cmdline.Text(f.Backup))
				}
				p.printf("play on with: %s run --dir %s --load %s", shell.Quote(cmd.Root().Name()), shell.Quote(*dir), shell.Quote(*name))
				return nil
			})
		})
	})
	return cmd
}

// place writes a slot where there is none or a damaged one, and with force anywhere.
func place(slot *state.Slot, file slotfile.File, force bool) (backup string, err error) {
	if force {
		return file.Replace(slot)
	}
	if err := file.Create(slot); !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if _, err := file.Read(); !errors.Is(err, state.ErrDamaged) {
		return "", fmt.Errorf("there is a slot %q already, in %s: choose another name, or add --force", slot.Meta.Slot, file.Path())
	}
	return file.Replace(slot)
}
