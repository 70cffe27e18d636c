package cli

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/adapter/signals"
)

// defaultDir is the data folder of a command that is given none.
const defaultDir = "data"

func addDirFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "dir", defaultDir, "the game's data `folder`")
	_ = cmd.MarkFlagDirname("dir") // the flag exists
}

func completeWith(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func addParentFlag(cmd *cobra.Command, on *bool) {
	cmd.Flags().BoolVar(on, "exit-with-parent", false, "quit when the process that started this one ends")
}

func listen(exitWithParent bool) *signals.Listener {
	listener := signals.Listen()
	if exitWithParent {
		listener.WatchParent()
	}
	return listener
}

// captureFlag is the value of --capture.
type captureFlag struct{ everyStep bool }

const (
	captureBudget    = "budget"
	captureEveryStep = "every-step"
)

func (f *captureFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().Var(f, "capture", "when to log state: as often as the budget allows, or every-step")
	completeWith(cmd, "capture", captureBudget, captureEveryStep)
}

func (f *captureFlag) Set(value string) error {
	if f.everyStep = value == captureEveryStep; !f.everyStep && value != captureBudget {
		return fmt.Errorf("want %s or %s", captureBudget, captureEveryStep)
	}
	return nil
}

func (f *captureFlag) String() string {
	if f.everyStep {
		return captureEveryStep
	}
	return captureBudget
}

func (*captureFlag) Type() string { return "when" }

// logFlags say how a long-running command reports on standard error.
type logFlags struct{ level, format string }

func (f *logFlags) addTo(cmd *cobra.Command, level string) {
	cmd.Flags().StringVar(&f.level, "log-level", level, "report from this `level` up: debug, info, warn or error")
	cmd.Flags().StringVar(&f.format, "log-format", "text", "report in this `format`: text or json")
	completeWith(cmd, "log-level", "debug", "info", "warn", "error")
	completeWith(cmd, "log-format", "text", "json")
}

func (f *logFlags) logger(cmd *cobra.Command) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.level)) != nil {
		return nil, fmt.Errorf("--log-level is %q: want debug, info, warn or error", f.level)
	}
	options := &slog.HandlerOptions{Level: level}
	switch f.format {
	case "text":
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options)), nil
	}
	return nil, fmt.Errorf("--log-format is %q: want text or json", f.format)
}
