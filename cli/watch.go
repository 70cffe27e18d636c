package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/lifecycle"
)

func watchCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch SUBJECT [PAYLOAD]",
		Short: "Print a query's answer, and again whenever it changes",
		Long: `Print a running game's answer to a query, and again after each change, until the game quits or
you interrupt it. Changes may be merged, but the last is never left out. Nothing is logged.`,
		Example: "  GAME watch app.lifecycle.get",
		Args:    cmdline.Takes(1, 2),
	}
	var host hostFlags
	host.addTo(cmd)
	host.addPlayerTo(cmd)
	cmd.ValidArgsFunction = completeSubject(game, &host, true)
	to := cmd.Flags().String("to", "", "ask the one component with this `SaveID`")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query, err := messageOf(args[0], strings.Join(args[1:], ""), *to, false)
		if err != nil {
			return err
		}
		running, err := host.speak()
		if err != nil {
			return err
		}
		defer running.Close()
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		for reply, err := range running.Watch(ctx, query) {
			if _, wrongUse := errors.AsType[*bus.Error](err); wrongUse {
				return err
			}
			if err == nil {
				err = printWatched(cmd, reply)
			}
			if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
				return failed(err)
			}
		}
		return nil
	}
	return cmd
}

func printWatched(cmd *cobra.Command, reply bus.Reply) (err error) {
	switch out := cmd.OutOrStdout(); {
	case cmdline.WantsJSON(cmd):
		line := json.NewEncoder(out)
		line.SetEscapeHTML(false)
		return line.Encode(struct {
			Seq    uint64          `json:"seq"`
			Answer json.RawMessage `json:"answer,omitempty"`
			Error  *bus.Error      `json:"error,omitempty"`
		}{reply.Seq, reply.Data, reply.Err})
	case reply.Err != nil:
		_, err = fmt.Fprintf(out, "%d  refused with %d: %s\n", reply.Seq, reply.Err.Code, cmdline.Text(reply.Err.Text))
	default:
		_, err = fmt.Fprintf(out, "%d  %s\n", reply.Seq, cmdline.Text(string(reply.Data)))
	}
	return err
}
