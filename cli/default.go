package cli

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/launch"
)

// By default cobra runs nothing that Explorer has started, not even from a shortcut with arguments.
func init() { cobra.MousetrapHelpText = "" }

// Default names the command that runs when the arguments name none, as after a
// double-click. It keeps its files in [launch.Dir], and [Main] shows its error
// with [launch.ShowError]. The command's flags can still be given, as in "GAME --new".
func Default(command string) Option {
	return func(p *program) { p.byDefault = command }
}

// addDefault makes the root run the default command.
func (p *program) addDefault(root *cobra.Command) {
	target := child(root, p.byDefault)
	if target == nil {
		root.RunE = func(*cobra.Command, []string) error {
			return fmt.Errorf("cli.Default names %q, which is not a command: see %s --help", p.byDefault, root.Name())
		}
		return
	}
	root.Long = fmt.Sprintf("%s.\n\nWith no command it runs %q, and --dir is then this user's folder for the game:\nsee %s dir.", root.Short, target.Name(), root.Name())
	root.Flags().AddFlagSet(target.Flags()) // the very same flags, so the target finds them set
	root.RunE = func(*cobra.Command, []string) error {
		p.launched = true
		if dir := target.Flags().Lookup("dir"); dir != nil && !dir.Changed {
			path, err := launch.Dir(p.game.Name)
			if err != nil {
				return fmt.Errorf("%w, or name a folder with --dir", err)
			}
			if err := target.Flags().Set("dir", path); err != nil {
				return err
			}
		}
		root.SetArgs([]string{target.Name()})
		return root.ExecuteContext(root.Context())
	}
}

// child returns the command of that name, or nil.
func child(parent *cobra.Command, name string) *cobra.Command {
	for _, cmd := range parent.Commands() {
		if cmd.Name() == name {
			return cmd
		}
	}
	return nil
}

// execute runs the process's command line, and sees to it that somebody who
// has double-clicked the program learns why it ends.
func (p *program) execute(root *cobra.Command) (err error) {
	if p.byDefault == "" && len(os.Args) == 1 {
		// All that there is to do is to print help. In Explorer's console that must wait for Enter.
		cobra.MousetrapHelpText, cobra.MousetrapDisplayDuration = root.Short+"\n\n"+root.UsageString()+"\n", 0
	}
	defer func() {
		if !p.launched {
			return
		}
		if cause := recover(); cause != nil {
			launch.ShowError(p.game.Name, fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack()))
			panic(cause)
		}
		launch.ShowError(p.game.Name, err)
	}()
	ran, err := root.ExecuteC()
	p.launched = p.launched || p.byDefault != "" && ran == root // as with a wrong launch option
	return err
}
