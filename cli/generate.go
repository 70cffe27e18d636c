package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/tools/generate"
	"github.com/reprise/reprise/lifecycle"
)

func generateCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Write a typed client for a game",
		Long: `Write a client with the game's subjects and types into a folder. Run it again when those change.
A game's own program needs no running game. Otherwise, name one with --dir or --url.`,
		Example: "  GAME generate --lang ts -o web/client",
		Args:    cobra.NoArgs,
	}
	var host hostFlags
	host.addTo(cmd)
	language := cmd.Flags().String("lang", "", "the client's `language`: "+strings.Join(generate.Languages(), " or "))
	folder := cmd.Flags().StringP("output", "o", "", "the `folder` to write to")
	players := cmd.Flags().Bool("players", false, "only what players may send and see")
	_, _ = cmd.MarkFlagRequired("lang"), cmd.MarkFlagRequired("output") // the flags exist

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		doc, err := describeGame(cmd, game, &host, statusWait)
		if err != nil {
			return err
		}
		d, _ := doc.Description()
		if *players {
			d = d.ForPlayers()
		}
		paths, err := generate.Write(generate.Game{Name: doc.Info.Title, Version: doc.Info.Version, Description: d}, *language, *folder)
		switch {
		case err != nil:
			return err
		case cmdline.WantsJSON(cmd):
			return cmdline.PrintJSON(cmd.OutOrStdout(), map[string][]string{"files": paths})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "wrote %s to %s\n", cmdline.Count(len(paths), "file"), cmdline.Text(*folder))
		return err
	}
	return cmd
}
