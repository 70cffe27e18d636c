// Package viewer serves a session as one page in the browser: its timeline,
// messages, state and saves.
//
// The page, under page/, is plain ES modules and is embedded as it is. This
// package is its API, and only pages and trims what package replay finds.
// page/api.js lists the routes and their answers.
package viewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/lifecycle"
)

const (
	headerWait = 10 * time.Second
	idleWait   = 2 * time.Minute
)

// Command returns the command "view". With a game, every moment is replayed by
// its code. With nil, the page shows what the log recorded.
func Command(game *lifecycle.Game) *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "view LOG",
		Short: "Explore a session and its saves in the browser",
		Long: "Serve a log, a report or a data folder as one page, until interrupted.\n" +
			"The first line of output is the page's URL. Whoever has it can read the logs and saves.",
		Example: "  GAME view data\n  GAME view data --listen 127.0.0.1:8080",
		Args:    cmdline.Takes(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return view(cmd, game, args[0], address) },
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:0", "the loopback `address` to serve on; port 0 picks a free one")
	return cmd
}

func view(cmd *cobra.Command, game *lifecycle.Game, path, address string) error {
	listener, err := listen(address)
	if err != nil {
		return err
	}
	defer listener.Close()
	s, err := newServer(game, path)
	if err != nil {
		return err
	}
	defer s.close()

	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	g := newGuard(s.routes())
	web := &http.Server{Handler: g, ReadHeaderTimeout: headerWait, IdleTimeout: idleWait}
	context.AfterFunc(ctx, func() {
		stop() // so that a second signal ends the process at once
		web.Close()
	})

	fmt.Fprintln(cmd.OutOrStdout(), g.url(listener.Addr()))
	if recorded := s.root.Header().Game; game != nil && cmp.Or(recorded, game.Name) != game.Name {
		fmt.Fprintf(cmd.ErrOrStderr(), "The log is of the game %.80q, so it is shown as recorded, without the code of %s.\n", recorded, game.Name)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Open this URL to view %s. Ctrl-C stops.\n", cmdline.Text(path))
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("the viewer %w: %w", cmdline.ErrFailed, err)
	}
	return nil
}
