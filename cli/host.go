package cli

import (
	"errors"
	"fmt"
	"io/fs"

	natsgo "github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/net/jetstream"
)

var errNoNode = errors.New("no node is running")

// hostFlags say where a running game is.
type hostFlags struct{ dir, url, namespace string }

func (f *hostFlags) addTo(cmd *cobra.Command) {
	addDirFlag(cmd, &f.dir)
	cmd.Flags().StringVar(&f.url, "url", "", "the game's `URL`, in place of the one in its data folder")
	cmd.MarkFlagsMutuallyExclusive("dir", "url")
	cmd.Flags().StringVar(&f.namespace, "namespace", "", "the `name` that the game's subjects start with (default from the URL)")
}

func (f *hostFlags) connect() (*client.Client, error) {
	options := client.Options{Name: "cli", Namespace: f.namespace, Credentials: f.credentials()}
	if f.url == "" {
		options.Locate = func() (string, error) { return reprise.URL(f.dir) }
	}
	game, err := client.Connect(f.url, options)
	return game, f.explain(err)
}

func (f *hostFlags) credentials() string {
	url := f.url
	if url == "" {
		url, _ = reprise.URL(f.dir) // connecting says what is wrong with the folder
	}
	return credentialsFor(url)
}

// explain turns a failure to connect into [errNoNode], with what to do, if the
// data folder has no node. One that was killed leaves its URL behind, and by now
// that leads nowhere or to another node. A cluster's URL outlives its nodes.
func (f *hostFlags) explain(err error) error {
	switch {
	case f.url != "":
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w in %s\nstart the game with run --dir %[2]q, or name its data folder with --dir", errNoNode, f.dir)
	case jetstream.Copies(f.dir):
	case errors.Is(err, natsgo.ErrNoServers), errors.Is(err, natsgo.ErrAuthorization):
		return fmt.Errorf("%w in %s: the last one ended without quitting\nstart the game with run --dir %[2]q, which recovers it", errNoNode, f.dir)
	}
	return err
}
