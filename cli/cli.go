// Package cli gives a game its whole command line in one call:
//
//	func main() { cli.Main(game) }
//
// The program then has run, url, status, send, watch, describe, explore, save, replay, release, report, view and dir,
// and join if the game has guests. It exits with 0 if all is well, 1 if a replay diverged,
// two states differ or a node failed, 2 for wrong use, and 3 for a damaged file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/tools/release"
	"github.com/reprise/reprise/internal/tools/replaycmd"
	"github.com/reprise/reprise/internal/tools/savecmd"
	"github.com/reprise/reprise/internal/tools/viewer"
	"github.com/reprise/reprise/internal/version"
	"github.com/reprise/reprise/lifecycle"
)

// Option adds to a game's command line.
type Option func(*program)

// program is a game and what its options have added.
type program struct {
	game     *lifecycle.Game
	flags    []func(*pflag.FlagSet)
	prepare  []func(*reprise.Options) error
	commands []*cobra.Command
	players  []player

	byDefault string // the command that runs when none is named
	launched  bool   // it has begun to
}

// player is a command that opens a node. run is the one that leaves it alone.
type player struct {
	use, short string
	play       func(context.Context, *reprise.Node) error
	adapters   []application.Adapter
}

// Flags adds the game's own flags to run, to explore and to each [Play] command.
func Flags(add func(*pflag.FlagSet)) Option {
	return func(p *program) { p.flags = append(p.flags, add) }
}

// Prepare runs after the flags are read and before the node opens or exploring begins. It may change
// the options and the game. Its error is wrong use.
func Prepare(prepare func(*reprise.Options) error) Option {
	return func(p *program) { p.prepare = append(p.prepare, prepare) }
}

// Play adds a command that opens a node as run does, with further adapters, and
// calls play on the main goroutine. The context ends when the node stops, and
// the game quits when play returns.
func Play(use, short string, play func(context.Context, *reprise.Node) error, adapters ...application.Adapter) Option {
	return func(p *program) { p.players = append(p.players, player{use, short, play, adapters}) }
}

// Commands adds commands of the game's own.
func Commands(commands ...*cobra.Command) Option {
	return func(p *program) { p.commands = append(p.commands, commands...) }
}

// Main runs the command that the process's arguments name, and exits.
func Main(game *lifecycle.Game, options ...Option) {
	p := newProgram(game, options)
	root := p.command()
	err := p.execute(root)
	if err != nil && !errors.Is(err, cmdline.ErrDiffers) {
		fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), cmdline.Lines(strings.TrimSpace(err.Error())))
	}
	os.Exit(cmdline.ExitCode(err))
}

// Command returns the commands that [Main] runs, for a program that has a
// command line of its own. A nil game gives those that need no game code.
func Command(game *lifecycle.Game, options ...Option) *cobra.Command {
	return newProgram(game, options).command()
}

func newProgram(game *lifecycle.Game, options []Option) *program {
	p := &program{game: game}
	for _, option := range options {
		option(p)
	}
	return p
}

func (p *program) command() *cobra.Command {
	game := p.game
	root := &cobra.Command{
		Use:           "reprise",
		Short:         "Inspect the logs and saves of any Reprise game",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nsee %s --help", err, cmd.CommandPath())
	})
	cmdline.AddJSONFlag(root)
	root.AddCommand(urlCommand(), statusCommand(), sendCommand(game), viewer.Command(game))
	root.AddCommand(replaycmd.Commands(game)...)
	if game == nil {
		root.AddCommand(savecmd.Command())
	} else {
		root.AddCommand(savecmd.Command(savecmd.Migrate(game)))
	}
	addClusterTools(root)
	p.addFallback(root)
	if game != nil {
		p.addGame(root)
	}
	root.SetVersionTemplate(`{{if .Flags.GetBool "json"}}{{printf "{\"name\":%q,\"version\":%q}" .Name .Version}}{{else}}{{.Name}} {{.Version}}{{end}}` + "\n")
	root.AddCommand(p.commands...)
	for _, own := range p.commands {
		acceptCluster(own)
	}
	watch := watchCommand(game)
	p.fallBackForDir(watch, true)
	tools := []*cobra.Command{p.dirCommand(), watch, describeCommand(game), generateCommand(game)}
	if game != nil {
		tools = append(tools, p.exploreCommand())
	}
	for _, tool := range tools {
		if child(root, tool.Name()) == nil { // a game may have a command of that name
			root.AddCommand(tool)
		}
	}
	if game != nil && p.byDefault != "" {
		p.addDefault(root)
	}
	nameProgram(root)
	return root
}

// nameProgram puts the program's own name in place of GAME in every example.
func nameProgram(cmd *cobra.Command) {
	cmd.Example = strings.ReplaceAll(cmd.Example, "GAME ", cmd.Root().Name()+" ")
	for _, child := range cmd.Commands() {
		nameProgram(child)
	}
}

func (p *program) addGame(root *cobra.Command) {
	root.Use = programName()
	root.Short = fmt.Sprintf("Run %s, and inspect its logs and saves", p.game.Name)
	root.Version = strings.TrimSpace(fmt.Sprintf("%s (reprise %s)", p.game.Version, root.Version))
	root.AddCommand(p.runCommand(), release.Command(p.game))
	for _, player := range p.players {
		root.AddCommand(p.nodeCommand(player, "warn"))
	}
	if len(p.game.Guests) > 0 {
		join := joinCommand(p.game)
		p.fallBackForDir(join, false)
		root.AddCommand(join)
	}
}

// programName is what the user types, which help and shell completion must use.
func programName() string { return strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") }
