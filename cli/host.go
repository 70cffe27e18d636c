package cli

import (
	"errors"
	"fmt"
	"os"

	natsgo "github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/folder"
	"github.com/reprise/reprise/internal/shell"
)

// hostFlags say where a running game is.
type hostFlags struct{ dir, url, namespace, player string }

// passwordVariable names the environment variable that has the password for --as.
const passwordVariable = "REPRISE_PASSWORD"

func (f *hostFlags) addTo(cmd *cobra.Command) {
	addDirFlag(cmd, &f.dir)
	cmd.Flags().StringVar(&f.url, "url", "", "the game's `URL`, in place of the one in its data folder")
	cmd.MarkFlagsMutuallyExclusive("dir", "url")
	cmd.Flags().StringVar(&f.namespace, "namespace", "", "the `name` that the game's subjects start with (default from the URL)")
}

// addPlayerTo is for a command that calls [hostFlags.speak].
func (f *hostFlags) addPlayerTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.player, "as", "", "connect as this `player`, whose password is in "+passwordVariable)
}

// speaker is the owner or a player.
type speaker interface {
	bus.Caller
	bus.Watcher
	Close() error
}

func (f *hostFlags) speak() (speaker, error) {
	if f.player == "" {
		return f.connect()
	}
	password, options := os.Getenv(passwordVariable), f.options()
	if password == "" && options.Credentials == "" {
		return nil, fmt.Errorf("--as needs the player's password in the environment variable %s", passwordVariable)
	}
	game, err := client.ConnectPlayer(f.url, f.player, password, options)
	return game, f.explain(err)
}

func (f *hostFlags) connect() (*client.Client, error) {
	game, err := client.Connect(f.url, f.options())
	return game, f.explain(err)
}

func (f *hostFlags) options() client.Options {
	options := client.Options{Name: "cli", Namespace: f.namespace, Credentials: f.credentials()}
	if f.url == "" {
		options.Locate = func() (string, error) { return reprise.URL(f.dir) }
	}
	return options
}

func (f *hostFlags) credentials() string {
	url := f.url
	if url == "" {
		url, _ = reprise.URL(f.dir) // connecting says what is wrong with the folder
	}
	return credentialsFor(url)
}

// explain adds what to do, if a data folder has no node, or the URL is not the owner's.
func (f *hostFlags) explain(err error) error {
	if errors.Is(err, natsgo.ErrPermissionViolation) && f.player == "" {
		return fmt.Errorf("%w\nthe URL's user is not the game's owner; to send or watch as a player, use --as", err)
	}
	if absent, ok := errors.AsType[*folder.NoNodeError](err); ok {
		return fmt.Errorf("%w\nstart the game with run --dir %s, or name its data folder with --dir", absent, shell.Quote(f.dir))
	}
	return err
}
