package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/tools/explore"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/savestore"
)

const (
	defaultExploring = 10 * time.Second
	minMemoryMiB     = 16
)

type exploreFlags struct {
	options        explore.Options
	dir, slot, log string
	at, until      string
	memoryMiB      uint16
}

func (p *program) exploreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explore",
		Short: "Let the game play itself, and find the shortest way to break it",
		Long: `Play the game on every core, with inputs that are made up, and with saves, loads,
scene changes, lost focus, crashes and failing tasks. Each fault that is found is
shrunk, and written as a log to the folder finds in the data folder. No save is
written, and no task is run that the game has not allowed.

The exit status is 1 if a fault was found. With --until, it is 1 if that message
was not reached. Ctrl-C ends the search early.`,
		Example: `  GAME explore --for 1m
  GAME explore --from report.zip --at 90s
  GAME explore --until app.quest.won`,
		Args: cobra.NoArgs,
	}
	var f exploreFlags
	flags, o := cmd.Flags(), &f.options
	addDirFlag(cmd, &f.dir)
	flags.DurationVar(&o.For, "for", defaultExploring, "search for this `long`; with --tries, the default is no limit")
	flags.IntVar(&o.Tries, "tries", 0, "stop after about `n` tries, which gives the same finds for a seed on any computer")
	flags.Uint64Var(&o.Seed, "seed", 1, "the seed `n` of the search, and of a new game")
	flags.StringVar(&f.until, "until", "", "look for a way to this `subject`, and not for faults")
	flags.StringVar(&f.slot, "load", "", "begin with this `slot`, and not a new game")
	flags.StringVar(&f.log, "from", "", "begin at a moment of this `log` or report")
	flags.StringVar(&f.at, "at", "end", "that moment's `position`: a seq, a time, start or end")
	cmd.MarkFlagsMutuallyExclusive("load", "from")
	flags.IntVar(&o.Workers, "workers", 0, "play `n` games at once (default one per core)")
	flags.Uint16Var(&f.memoryMiB, "memory-mib", explore.DefaultMemory>>20, "keep the search within `n` MiB of memory")
	flags.DurationVar(&o.Stuck, "stuck-after", explore.DefaultStuck, "take a step that runs this `long` for an endless one")
	for _, add := range p.flags {
		own := pflag.NewFlagSet("", pflag.ContinueOnError)
		add(own)
		flags.AddFlagSet(own) // which leaves out a flag of the game's that has one of those names
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.check(cmd); err != nil {
			return err
		}
		for _, prepare := range p.prepare {
			if err := prepare(&reprise.Options{Dir: f.dir}); err != nil {
				return err
			}
		}
		return cmdline.SystemFailure(f.run(cmd, p.game))
	}
	return cmd
}

func (f *exploreFlags) check(cmd *cobra.Command) error {
	o, changed := &f.options, cmd.Flags().Changed
	switch {
	case f.dir == "":
		return errors.New("--dir is empty: name a data folder")
	case o.For <= 0 || o.Stuck <= 0:
		return errors.New("--for and --stuck-after take a time above zero, such as 30s")
	case o.Tries < 1 && changed("tries"), o.Workers < 1 && changed("workers"):
		return errors.New("--tries and --workers take a number from 1 up")
	case f.memoryMiB < minMemoryMiB:
		return fmt.Errorf("--memory-mib is %d: give at least %d", f.memoryMiB, minMemoryMiB)
	case changed("at") && f.log == "":
		return errors.New("--at is a position in a log: name that with --from")
	case changed("until") && f.until == "", changed("load") && f.slot == "", changed("from") && f.log == "":
		return errors.New("--until, --load and --from cannot be empty")
	case changed("tries") && !changed("for"):
		o.For = 0
	}
	o.Until, o.Memory, o.Apart = explore.Topic(f.until), int(min(uint64(f.memoryMiB)<<20, math.MaxInt)), true
	return nil
}

func (f *exploreFlags) run(cmd *cobra.Command, game *lifecycle.Game) error {
	origin, err := f.origin(cmd.Context(), game)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop) // a second one ends the program
	wipe := f.showProgress(cmd.ErrOrStderr())
	result, err := explore.Run(ctx, origin, filepath.Join(f.dir, layout.FindsDir), f.options)
	if wipe(); err != nil {
		return err
	}
	if cmdline.WantsJSON(cmd) {
		err = cmdline.PrintJSON(cmd.OutOrStdout(), result)
	} else {
		f.print(cmd.OutOrStdout(), cmd.Root().Name(), result)
	}
	if err == nil && (len(result.Found) > 0) != (f.until != "") {
		return cmdline.ErrDiffers
	}
	return err
}

func (f *exploreFlags) origin(ctx context.Context, game *lifecycle.Game) (*explore.Origin, error) {
	switch {
	case f.log != "":
		return originInLog(ctx, game, f.log, f.at)
	case f.slot == "":
		return explore.NewGame(game, f.options.Seed, nil, nil)
	}
	store := savestore.New(f.dir)
	slot, err := store.Read(f.slot)
	if err != nil {
		return nil, err
	}
	slot.Meta.Slot = f.slot // its file may be a copy of another
	profile, err := store.ReadProfile()
	if err != nil {
		return nil, err
	}
	return explore.NewGame(game, f.options.Seed, slot, profile)
}

func originInLog(ctx context.Context, game *lifecycle.Game, path, position string) (*explore.Origin, error) {
	log, err := replay.Open(path)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	seq, err := lookup.Position(log, position)
	if err != nil {
		return nil, err
	}
	session, err := lookup.Holding(log, seq)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return explore.AtMoment(ctx, game, session, seq)
}

// showProgress keeps a line on a terminal up to date. On any other stream it writes one every ten seconds, from the twentieth on.
func (f *exploreFlags) showProgress(w io.Writer) (wipe func()) {
	began, terminal, lines := time.Now(), cmdline.IsTerminal(w), time.Duration(0)
	f.options.Progress = func(p explore.Progress) {
		passed := time.Since(began)
		text := fmt.Sprintf("%v: %s, %s, %d found", passed.Round(time.Second), tries(p.Tried), cmdline.Count(p.States, "state"), p.Faults)
		if terminal {
			fmt.Fprintf(w, "\r%s\x1b[K", text)
		} else if passed/(10*time.Second) > lines+1 {
			lines++
			fmt.Fprintln(w, text)
		}
	}
	return func() {
		if terminal {
			fmt.Fprint(w, "\r\x1b[K")
		}
	}
}

func tries(n int) string { return cmdline.Count(n, "input") + " tried" }

func (f *exploreFlags) print(w io.Writer, program string, result *explore.Result) {
	style := cmdline.StyleOf(w)
	for _, find := range result.Found {
		fmt.Fprintf(w, "%s\n\n", find.Text(style, program))
	}
	verdict := style.Green("no fault found")
	switch n := len(result.Found); {
	case f.until != "" && n == 0:
		verdict = style.Red(cmdline.Text(f.until) + " was not reached")
	case f.until != "":
		verdict = style.Green("reached")
	case n > 0:
		verdict = style.Red(cmdline.Count(n, "fault") + " found")
	}
	fmt.Fprintf(w, "%s: %s, %s\n", verdict, tries(result.Tried), cmdline.Count(result.States, "state"))
	if len(result.Unaccepted) > 0 {
		fmt.Fprintf(w, "never accepted: %s\n", cmdline.Text(strings.Join(result.Unaccepted, ", ")))
	}
	if len(result.Withheld) > 0 {
		fmt.Fprintf(w, "tasks that failed since Explore.Tasks does not allow them: %s\n", cmdline.Text(strings.Join(result.Withheld, ", ")))
	}
}
