package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/lifecycle"
)

// joinFlags are the flags of the command that runs a guest.
type joinFlags struct {
	host           hostFlags
	patience       time.Duration
	capture        captureFlag
	exitWithParent bool
	log            logFlags
}

func joinCommand(game *lifecycle.Game) *cobra.Command {
	var names []string
	for _, guest := range game.Guests {
		names = append(names, guest.Name)
	}
	var f joinFlags
	cmd := &cobra.Command{
		Use:   "join NAME",
		Short: "Run a guest of a game that is running in another process",
		Long: `Run a guest of a game that is running in another process.

It ends when the game quits. Ctrl-C or SIGTERM makes it leave, and the host keeps
its state for its return.`,
		Example:   "  GAME join " + strings.Join(names, "\n  GAME join "),
		Args:      cmdline.Takes(1, 1),
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			i := slices.Index(names, args[0])
			if i < 0 {
				return fmt.Errorf("the game has no guest %q; it has %s", args[0], strings.Join(names, ", "))
			}
			return f.join(cmd, game.Guests[i])
		},
	}
	f.host.addTo(cmd)
	cmd.Flags().DurationVar(&f.patience, "patience", protocol.DefaultPatience, "how long to look for a host that has gone; negative for ever")
	f.capture.addTo(cmd)
	addParentFlag(cmd, &f.exitWithParent)
	f.log.addTo(cmd, "info")
	return cmd
}

func (f *joinFlags) join(cmd *cobra.Command, game *lifecycle.Game) error {
	listener := listen(f.exitWithParent)
	defer listener.Stop()

	logger, err := f.log.logger(cmd)
	if err != nil {
		return err
	}
	options := reprise.GuestOptions{
		URL: f.host.url, Namespace: f.host.namespace, Credentials: f.host.credentials(),
		Patience: f.patience, CaptureEveryStep: f.capture.everyStep, Logger: logger,
	}
	if f.host.url == "" {
		options.Dir = f.host.dir
	}
	guest, err := reprise.Join(game, options)
	if err != nil {
		return f.host.explain(err)
	}
	logger.Info("joined the game", "guest", game.Name)
	select {
	case <-listener.Asked():
		return failed(guest.Close())
	case <-guest.Done():
		return failed(guest.Wait())
	}
}
