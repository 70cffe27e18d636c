package replaycmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/net/server"
	"github.com/reprise/reprise/internal/watch"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

const (
	minSpeed = 0.001
	// maxAwaited is on how many subjects publish looks for its first listener.
	maxAwaited = 4096
	// listenerPoll is how often publish looks for its first listener, and
	// listenerGrace how long that one then has to subscribe to the rest.
	listenerPoll  = 20 * time.Millisecond
	listenerGrace = 100 * time.Millisecond
)

func publishCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish LOG",
		Short: "Play a recording onto a fresh bus, for front ends in any language",
		Long: `Start a NATS server, print its URL, and publish a session's messages on it as the
game did, with the same subjects and headers. It begins once somebody listens.

Commands are refused. The game's own program also answers and watches queries, as of
the moment that has been reached.`,
		Example: `  reprise replay publish data --speed 4
  GAME replay publish report.zip --from 3m --listen 127.0.0.1:4222 --hold`,
		Args: cmdline.Takes(1, 1),
	}
	speed := cmd.Flags().Float64("speed", 1, "how many `times` as fast as it was recorded; 0 does not wait at all")
	listen := cmd.Flags().String("listen", server.DefaultListen, "the loopback `address` to listen on")
	namespace := cmd.Flags().String("namespace", "", "the first `word` of every subject (default app)")
	wait := cmd.Flags().Bool("wait", true, "wait for a listener before starting")
	hold := cmd.Flags().Bool("hold", false, "keep the bus up after the last message, until interrupted")
	seqs := addRange(cmd)
	cmd.RunE = onLog(func(cmd *cobra.Command, log *replay.Log, _ []string) error {
		if *speed != 0 && *speed < minSpeed || math.IsNaN(*speed) {
			return fmt.Errorf("--speed takes 0, or a number from %v up", minSpeed)
		}
		from, to, err := seqs(log)
		if err != nil {
			return err
		}
		t, err := newTape(game, log, from, to, *speed)
		if err != nil {
			return err
		}
		defer t.close()
		t.doubt = func(basis replay.Basis) { warn(cmd, "some answers are not exact: %v", replay.Part{Basis: basis}) }
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()

		srv, err := server.Start(server.Options{Listen: *listen})
		if err != nil {
			return err
		}
		defer srv.Close()
		mount, err := srv.Mount(*namespace, server.MountOptions{})
		if err != nil {
			return err
		}
		watches := watch.NewHub(t)
		served, err := gateway.Serve(mount.Conn(), t, gateway.Options{Namespace: *namespace, LastSeq: t.from - 1, Interest: mount.Interest, Listens: mount.Interest, Watches: watches})
		if err != nil {
			return err
		}
		defer served.Close()
		defer watches.Close(nil)
		err = output(cmd, map[string]string{"url": mount.URL()}, func(p *printer) error { p.printf("%s", mount.URL()); return nil })

		if err == nil && *wait {
			warn(cmd, "waiting for a listener")
			err = awaitListener(ctx, t, mount, *namespace)
		}
		if err == nil {
			err = t.play(ctx, served)
		}
		if err == nil {
			warn(cmd, "published seqs %d to %d", t.from, t.to)
		}
		if err == nil && *hold {
			<-ctx.Done()
		}
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
	return cmd
}

// awaitListener returns once a client subscribes to one of the session's
// subjects, or asks anything.
func awaitListener(ctx context.Context, t *tape, mount *server.Mount, namespace string) error {
	game, err := protocol.SubjectsOf(namespace)
	if err != nil {
		return err
	}
	topics := map[string]bool{}
	for m, err := range t.log.Messages(ctx, replay.Filter{From: t.from, To: t.to}) {
		if err != nil {
			return err
		}
		if topics[m.Topic] = true; len(topics) == maxAwaited {
			break
		}
	}
	heard := slices.Collect(maps.Keys(topics))
	for !t.asked.Load() && !slices.ContainsFunc(heard, func(topic string) bool { return mount.Interest(game.Game() + topic) }) {
		if err := sleep(ctx, listenerPoll); err != nil {
			return err
		}
	}
	return sleep(ctx, listenerGrace)
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
