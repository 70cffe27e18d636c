package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/cmdline"
)

const statusWait = 30 * time.Second

func statusCommand() *cobra.Command {
	var host hostFlags
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Ask a running node how it is",
		Long:  "Ask a running node how it is. This adds nothing to its log. The exit status is 1 if a handler is stuck.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := askStatus(cmd.Context(), &host)
			switch {
			case err != nil:
			case cmdline.WantsJSON(cmd):
				err = cmdline.PrintJSON(cmd.OutOrStdout(), status)
			default:
				err = printStatus(cmd.OutOrStdout(), status)
			}
			if err == nil && status.Stuck != "" {
				return failed(fmt.Errorf("the game is stuck in %s", status.Stuck))
			}
			return err
		},
	}
	host.addTo(cmd)
	return cmd
}

func askStatus(ctx context.Context, host *hostFlags) (status reprise.Status, err error) {
	game, err := host.connect()
	if err != nil {
		return status, err
	}
	defer game.Close()
	ctx, cancel := context.WithTimeout(ctx, statusWait)
	defer cancel()
	data, err := game.Status(ctx)
	if err == nil {
		err = json.Unmarshal(data, &status)
	}
	return status, failed(err)
}

func printStatus(w io.Writer, s reprise.Status) error {
	table := cmdline.Table(w)
	row := func(name, format string, args ...any) {
		if text := strings.TrimSpace(fmt.Sprintf(format, args...)); text != "" {
			cmdline.Row(table, name, cmdline.Text(text))
		}
	}
	clock := func(seconds float64) string { return cmdline.Clock(time.Duration(seconds * float64(time.Second))) }
	row("game", "%s %s", s.Game, s.GameVersion)
	row("pid", "%d", s.PID)
	row("on disk", "up to seq %d", s.DurableSeq)
	if s.Stuck != "" {
		return table.Flush()
	}
	row("session", "%s, up for %s", s.Session, clock(s.Uptime))
	row("steps", "%d, up to seq %d", s.Steps, s.Seq)
	row("failures", "%d", s.Failures)
	row("refusals", "%d", s.Refused)
	row("scenes", "%s", strings.Join(s.Scenes, ", "))
	row("components", "%d", s.Components)
	row("processes", "%s", strings.Join(s.Processes, ", "))
	row("game time", "%s %s", clock(s.GameTime), map[bool]string{true: "(paused)"}[s.Paused])
	if s.Speed != 0 {
		row("speed", "%s times normal", strconv.FormatFloat(s.Speed, 'f', -1, 64))
	}
	return table.Flush()
}
