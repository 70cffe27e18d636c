package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/folder"
	"github.com/reprise/reprise/internal/shell"
)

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

// explain adds what to do, if the error is that a data folder has no node.
func (f *hostFlags) explain(err error) error {
	if absent, ok := errors.AsType[*folder.NoNodeError](err); ok {
		return fmt.Errorf("%w\nstart the game with run --dir %s, or name its data folder with --dir", absent, shell.Quote(f.dir))
	}
	return err
}
