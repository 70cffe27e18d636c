package replaycmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/tools/explore"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

const defaultShrinking = 5 * time.Minute

type shrunk struct {
	Before int `json:"inputs_before"`
	After  int `json:"inputs_after"`
	*explore.Find
}

func shrinkCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shrink LOG -o FILE",
		Short: "Cut a log down to the fewest inputs that end in the same failure",
		Long: `Cut a log down to the fewest inputs and the simplest payloads that still end in
its first failure or broken invariant, or that kill the process as one of them
did. With --until, they must reach a message instead. Ticks, timers and the
results of tasks follow by themselves, and do not count as inputs.

Ctrl-C writes the shortest log so far.`,
		Example: `  GAME replay shrink report.zip -o bug.rlog
  GAME replay shrink data -o won.rlog --until app.quest.won`,
		Args: cmdline.Takes(1, 1),
	}
	options := explore.Options{Apart: true}
	file := cmd.Flags().StringP("output", "o", "", "the log `file` to write")
	until := cmd.Flags().String("until", "", "keep the way to this `subject`, and not to a failure")
	cmd.Flags().DurationVar(&options.For, "for", defaultShrinking, "stop after this `long`, with the shortest log so far")
	cmd.Flags().DurationVar(&options.Stuck, "stuck-after", explore.DefaultStuck, "take a step that runs this `long` for an endless one")
	cmd.RunE = onLog(func(cmd *cobra.Command, log *replay.Log, _ []string) error {
		switch old, err := os.Lstat(*file); {
		case *file == "":
			return errors.New("name the log to write with -o")
		case options.For <= 0 || options.Stuck <= 0:
			return errors.New("--for and --stuck-after take a time above zero, such as 30s")
		case err == nil && (!old.Mode().IsRegular() || old.Size() > 0 && !isFind(*file)):
			return fmt.Errorf("%s exists, and is no shrunk log: choose another name", *file)
		}
		options.Until = explore.Topic(*until)
		origin, err := originOf(cmd.Context(), game, log, options.Until)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
		defer stop()
		context.AfterFunc(ctx, stop) // a second one ends the program
		var s shrunk
		if s.Before, s.Find, err = explore.Shrink(ctx, origin, *file, options); err != nil {
			return err
		} else if s.Find == nil {
			return nothingToShrink(log, *until)
		}
		s.After = s.Inputs
		return output(cmd, s, func(p *printer) error {
			p.printf("%s, down from %d", s.Text(p.Style, cmd.Root().Name()), s.Before)
			return nil
		})
	})
	return cmd
}

// isFind reports whether a file may be replaced, since this tool or the explorer has made it.
func isFind(path string) bool {
	header, err := logfile.ReadHeader(path)
	return err == nil && header.Find != nil
}

// originOf reads a log as far as what is to be kept: a message, or else its first failure or crash.
func originOf(ctx context.Context, game *lifecycle.Game, log *replay.Log, topic string) (*explore.Origin, error) {
	for m, err := range log.Messages(ctx, replay.Filter{Subjects: []string{cmp.Or(topic, lifecycle.Failed.Topic())}}) {
		if err != nil {
			return nil, err
		}
		if m.Err == nil && (topic != "" || m.Source == bus.SourceHost) {
			return explore.OfLog(ctx, game, log, m.Seq, topic == "", nil)
		}
	}
	if topic != "" {
		return nil, fmt.Errorf("%w: %s has no message %s", cmdline.ErrFailed, log.Path(), topic)
	}
	session, _, err := lastCrash(log)
	if err != nil {
		return nil, err
	} else if session != nil {
		defer session.Close()
		log = session
	}
	crash, err := lookup.Kept(log).Crash()
	if err != nil {
		return nil, err
	}
	return explore.OfLog(ctx, game, log, log.Info().LastSeq, true, crash)
}

func nothingToShrink(log *replay.Log, until string) error {
	if until != "" {
		return fmt.Errorf("%w: with the inputs of %s, this build does not reach %s; other processes are not run", cmdline.ErrFailed, log.Path(), until)
	}
	return fmt.Errorf("%w: with the inputs of %s, this build neither fails nor breaks an invariant; other processes are not run\nto keep the way to a message, name it with --until", cmdline.ErrFailed, log.Path())
}
