package replaycmd

import (
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/shell"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

func profileCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "profile LOG",
		Short: "Run a log again, and print what took the time",
		Long: `Run a log again, and print the slowest steps, and the component types and
functions that took the time. Each step runs several times, and its fastest run
counts, so a pause of this computer does not pass for a slow step.`,
		Example: `  GAME replay profile report.zip
  GAME replay profile report.zip --from 4812 --to 4812 --runs 50 --pprof cpu.pprof`,
		Args: cmdline.Takes(1, 1),
	}
	var o replay.ProfileOptions
	between := addRange(cmd)
	cmd.Flags().IntVar(&o.Runs, "runs", 3, "run each step this `many` times, in as many copies of the game")
	cmd.Flags().IntVar(&o.Slowest, "top", 10, "list this `many` steps, types and functions")
	file := cmd.Flags().String("pprof", "", "write a processor profile to this `file`, for go tool pprof")
	cmd.RunE = onLog(func(cmd *cobra.Command, log *replay.Log, _ []string) (err error) {
		if o.Runs < 1 || o.Slowest < 1 {
			return errors.New("--runs and --top must be at least 1")
		}
		if o.From, o.To, err = between(log); err != nil {
			return err
		}
		stop, err := startSampling(*file)
		if err != nil {
			return fmt.Errorf("--pprof: %w", err)
		}
		var wipe func()
		o.Progress, wipe = progressBar(cmd.ErrOrStderr())
		timings, err := replay.Profile(cmd.Context(), game, log, o)
		wipe()
		if err := errors.Join(err, stop()); err != nil {
			return err
		}
		return output(cmd, timings, func(p *printer) error {
			if err := p.timings(timings, o); err != nil || *file == "" {
				return err
			}
			p.printf("\nfor the lines of code: go tool pprof -relative_percentages -tagfocus %s=. %s", replay.ProfileLabel, cmdline.Text(shell.Quote(*file)))
			return nil
		})
	})
	return cmd
}

// startSampling writes this process's processor profile to a file, if it is given one, until stop.
func startSampling(path string) (stop func() error, err error) {
	if path == "" {
		return func() error { return nil }, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, nil
}

func (p *printer) timings(t *replay.Timings, o replay.ProfileOptions) error {
	p.printf("%s took %s, each at the best of %s\n", cmdline.Count(t.Steps, "step"), millis(t.Took), cmdline.Count(o.Runs, "run"))
	table := cmdline.Table(p)
	cmdline.Row(table, "SEQ", "TIME", "SUBJECT", "TOOK", "MOSTLY IN")
	for _, step := range t.Slowest {
		most := step.Functions[0]
		cmdline.Row(table, strconv.FormatUint(step.Seq, 10), cmdline.Clock(step.Time), cmdline.Clip(step.Subject), millis(step.Took), costName(most)+", "+share(most.Took, step.Took))
	}
	for i, costs := range [][]replay.Cost{t.Types, t.Functions} {
		if err := table.Flush(); err != nil {
			return err
		}
		p.printf("")
		table = cmdline.Table(p)
		cmdline.Row(table, [...]string{"TYPE", "FUNCTION"}[i], "CALLS", "TOOK", "SHARE")
		for _, cost := range costs[:min(len(costs), o.Slowest)] {
			cmdline.Row(table, costName(cost), strconv.Itoa(cost.Calls), millis(cost.Took), share(cost.Took, t.Took))
		}
	}
	return table.Flush()
}

func costName(c replay.Cost) string {
	if c.Function == "" {
		return cmdline.Clip(c.Type)
	}
	return cmdline.Clip(c.Type) + " " + cmdline.Text(c.Function)
}

func millis(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1000) }

func share(part, whole time.Duration) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
}
