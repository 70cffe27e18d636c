package replaycmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

func askCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ask LOG SUBJECT [PAYLOAD]",
		Short: "Ask a query at a recorded moment",
		Long:  "Ask a query at a recorded moment, and print the answer that the game would have given.",
		Example: `  GAME replay ask data --at 4812 app.sokoban.get
  GAME replay ask data --at 90s app.application.get '{"subject":"focus"}'
  GAME replay ask data --at 4812 --as ada app.cards.hand`,
		Args:              cmdline.Takes(2, 3),
		ValidArgsFunction: cmdline.Complete(inLog(queries)),
	}
	at := addAt(cmd)
	as := cmd.Flags().String("as", "", "ask as the player with this `user` name, and not as the owner")
	to := cmd.Flags().String("to", "", "ask this `component`: a SaveID, the start of one, or a type")
	cmdline.CompleteFlag(cmd, "to", inLog(components))
	cmd.RunE = onLog(func(cmd *cobra.Command, log *replay.Log, args []string) error {
		query, err := queryOf(args[0], strings.Join(args[1:], ""))
		if err != nil {
			return err
		}
		if *as != "" {
			if err := bus.CheckName("the user", *as); err != nil {
				return err
			}
			query.Source = bus.PlayerPrefix + *as
		}
		if *to != "" {
			if query.To, err = lookup.ID(cmd.Context(), log, *to); err != nil {
				return err
			}
		}
		return playTo(cmd, game, log, *at, func(player *replay.Player) error {
			answer, err := player.Call(cmd.Context(), query)
			if errors.Is(err, bus.ErrRefused) || errors.Is(err, bus.ErrFailed) {
				return fmt.Errorf("%w: after seq %d: %w", cmdline.ErrFailed, player.Seq(), err)
			} else if err != nil {
				return fmt.Errorf("after seq %d: %w", player.Seq(), err)
			}
			return output(cmd, json.RawMessage(answer.Data), func(p *printer) error { p.indented(answer.Data); return nil })
		})
	})
	return cmd
}

// queryOf reads a subject, with any namespace or none, and a payload.
func queryOf(subject, payload string) (bus.Message, error) {
	query := bus.Message{Topic: subject, Kind: bus.KindQuery, Data: []byte(payload)}
	if strings.Count(subject, ".") == 2 {
		_, query.Topic, _ = strings.Cut(subject, ".")
	}
	if err := valid.Topic(query.Topic); err != nil {
		return query, fmt.Errorf("%.140q is not a subject such as app.sokoban.get: %w", subject, err)
	}
	return query, valid.Payload(query.Data)
}
