package replaycmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/shell"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// verdict is the result for one log.
type verdict struct {
	replay.Result
	Path  string        `json:"path"`
	Cut   bool          `json:"cut"`
	Crash *lookup.Crash `json:"crash,omitempty"`
	Error string        `json:"error,omitempty"` // why a log of a folder could not be verified
	// Others is how many more sessions the data folder or the report has, which were not looked at.
	Others int `json:"other_sessions,omitempty"`
}

type verifier struct {
	game    *lifecycle.Game
	options replay.VerifyOptions
	breakAt string
	all     bool
}

func verifyCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify LOG",
		Short: "Run a session again, and compare everything with what was recorded",
		Long: `Run a session's inputs through this build, and compare every message and every
captured state with what was recorded. The exit status is 1 if they differ, or
if a step breaks one of the game's invariants.

A folder that is not a data folder is a regression suite: every log and report
under it is verified.`,
		Example: `  GAME replay verify data
  GAME replay verify report.zip --repeat 20 --deep
  GAME replay verify testdata/sessions
  dlv exec GAME -- replay verify report.zip --break-at 4812`,
		Args: cmdline.Takes(1, 1),
	}
	v := &verifier{game: game}
	flags := cmd.Flags()
	flags.IntVar(&v.options.Repeat, "repeat", 1, "replay `n` times, to catch what differs only sometimes")
	flags.BoolVar(&v.options.Deep, "deep", false, "also rebuild components from their saved state at every step, to find state that is not saved")
	flags.IntVar(&v.options.Workers, "workers", 0, "replay `n` segments at once (default one per core)")
	flags.StringVar(&v.breakAt, "break-at", "", "under a debugger, stop just before the step that holds this `position`")
	flags.BoolVar(&v.all, "all", false, "verify every session of a data folder or a report, and not only the newest")
	crashed := flags.Bool("crash", false, "run the input during which the process died")
	var lone bool
	one := onLog(func(cmd *cobra.Command, log *replay.Log, _ []string) error {
		if *crashed {
			return runCrash(cmd, game, log)
		}
		result, err := v.verify(cmd, log)
		if err != nil {
			return err
		}
		if !lone {
			result.Others = otherSessions(log)
		}
		return cmp.Or(output(cmd, result, result.print), statusOf(&result.Result))
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		lone = filepath.Ext(args[0]) == layout.LogExt
		if v.options.Repeat < 1 || v.options.Workers < 0 {
			return errors.New("--repeat and --workers take a number from 1 up")
		}
		v.all = v.all && !lone
		if stat, err := os.Stat(args[0]); err != nil || !v.all && (!stat.IsDir() || layout.IsDataFolder(args[0])) {
			return one(cmd, args)
		}
		if *crashed || v.breakAt != "" {
			return errors.New("--crash and --break-at take one log, and not a folder of them")
		}
		return cmdline.SystemFailure(v.suite(cmd, args[0]))
	}
	return cmd
}

// otherSessions counts those of a data folder or a report, besides the one that is open.
func otherSessions(log *replay.Log) int {
	names, _ := log.Sessions() // the log has been found among them
	return max(len(names)-1, 0)
}

func statusOf(result *replay.Result) error {
	if result.OK {
		return nil
	}
	return cmdline.ErrDiffers
}

func (v *verifier) verify(cmd *cobra.Command, log *replay.Log) (_ *verdict, err error) {
	o := v.options
	if v.breakAt != "" {
		if !mayBeDebugged() {
			return nil, fmt.Errorf("--break-at needs a debugger: dlv exec %s -- replay verify LOG --break-at %s", shell.Quote(cmd.Root().Name()), shell.Quote(v.breakAt))
		}
		if o.BreakAt, err = lookup.Position(log, v.breakAt); err != nil {
			return nil, err
		}
	}
	var done func()
	o.Progress, done = progressBar(cmd.ErrOrStderr())
	result, err := replay.Verify(cmd.Context(), v.game, log, o)
	if done(); err != nil {
		return nil, err
	}
	died, err := lookup.RecentCrash(log)
	return &verdict{Result: *result, Path: log.Path(), Cut: log.Info().Cut, Crash: died}, err
}

// mayBeDebugged is false if the system says that no debugger is attached, in
// which case a breakpoint would end the process.
func mayBeDebugged() bool {
	status, _ := os.ReadFile("/proc/self/status") // other systems have no such file
	return !strings.Contains(string(status), "TracerPid:\t0\n")
}

func (v *verdict) print(p *printer) error {
	headline, rest, more := strings.Cut(cmp.Or(cmdline.Lines(v.Error), v.String()), "\n")
	if v.OK {
		p.printf("%s", p.Green(headline))
	} else {
		p.printf("%s", p.Red(headline))
	}
	if more {
		p.printf("%s", rest)
	}
	if v.Others > 0 {
		p.printf("%s", p.Yellow(fmt.Sprintf("  checked 1 of %d sessions, the newest; --all checks every one", v.Others+1)))
	}
	if v.Crash != nil {
		p.printf("  %s; --crash runs that input", v.Crash)
	}
	return nil
}

// suite verifies every log under a folder. One that is damaged does not stop the rest.
func (v *verifier) suite(cmd *cobra.Command, folder string) error {
	paths, err := layout.FindLogs(folder)
	if err != nil {
		return err
	}
	total := struct {
		replay.Result
		Logs []*verdict `json:"logs"`
	}{Result: replay.Result{OK: true, Unverified: []string{}}}
	var failure error
	p, passed := newPrinter(cmd), 0
	logs := v.sessionsIn(paths)
	for _, one := range logs {
		result, err := v.verifySession(cmd, one)
		path := filepath.Join(one.path, one.name)
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		if err != nil {
			result, failure = &verdict{Result: replay.Result{Unverified: []string{}}, Path: path, Error: err.Error()}, cmp.Or(failure, err)
		}
		if result.OK {
			passed++
		}
		total.Logs, total.OK = append(total.Logs, result), total.OK && result.OK
		total.Messages, total.Divergence = total.Messages+result.Messages, cmp.Or(total.Divergence, result.Divergence)
		total.Broken = cmp.Or(total.Broken, result.Broken)
		total.Unverified = append(total.Unverified, result.Unverified...)
		if !p.json {
			fmt.Fprintf(p, "%s  ", cmdline.Text(path))
			if err := cmp.Or(result.print(p), p.Flush()); err != nil {
				return err
			}
		}
	}
	slices.Sort(total.Unverified)
	total.Unverified = slices.Compact(total.Unverified)
	err = output(cmd, total, func(p *printer) error {
		p.printf("%d of %s passed", passed, cmdline.Count(len(logs), "log"))
		return nil
	})
	return cmp.Or(err, failure, statusOf(&total.Result))
}

// session is a log, or one of those in a report. With no name, it is the file's own or its newest.
type session struct{ path, name string }

func (v *verifier) sessionsIn(paths []string) (sessions []session) {
	for _, path := range paths {
		names := []string{""}
		if v.all && filepath.Ext(path) != layout.LogExt {
			if log, err := replay.Open(path); err == nil { // otherwise verifying it says why
				if held, err := log.Sessions(); err == nil {
					names = held
				}
				log.Close()
			}
		}
		for _, name := range names {
			sessions = append(sessions, session{path, name})
		}
	}
	return sessions
}

func (v *verifier) verifySession(cmd *cobra.Command, s session) (*verdict, error) {
	log, err := open(cmd, s.path)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if s.name != "" {
		if log, err = log.Session(s.name); err != nil {
			return nil, err
		}
		defer log.Close()
	}
	result, err := v.verify(cmd, log)
	if err == nil && s.name == "" && filepath.Ext(s.path) != layout.LogExt {
		result.Others = otherSessions(log)
	}
	return result, err
}
