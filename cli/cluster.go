package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/lifecycle"
)

// clusterFlags put a node on an existing cluster.
type clusterFlags struct{ reprise.Cluster }

func (f *clusterFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.URL, "nats", "", "run on the NATS cluster at these `URLs`: the first node is the host, and later ones stand by")
	flags.StringVar(&f.Credentials, "nats-creds", "", "log in with this .creds `file` or NKey seed (default $NATS_CREDS, if the URLs name no user)")
	flags.StringSliceVar(&f.Monitors, "nats-monitor", nil, "check the sync setting at these monitoring `addresses`, such as http://HOST:8222")
	flags.IntVar(&f.Replicas, "nats-replicas", 0, "keep a new namespace on `n` servers (default 3, or 1 on a lone server)")
	flags.DurationVar(&f.Lease, "nats-lease", jetstream.DefaultLease, "how long the host of a new namespace may be silent before a standby takes over")
	cmd.MarkFlagsMutuallyExclusive("nats", "listen")
}

// open opens a node. A standby that is asked to quit returns neither a node nor an error.
func (f *clusterFlags) open(cmd *cobra.Command, game *lifecycle.Game, o reprise.Options, quit <-chan struct{}) (*reprise.Node, error) {
	if f.URL == "" {
		if slices.ContainsFunc([]string{"nats", "nats-creds", "nats-monitor", "nats-replicas", "nats-lease"}, cmd.Flags().Changed) {
			return nil, errors.New("--nats is empty: name the cluster's servers")
		}
	} else {
		o.Cluster = f.Cluster
		o.Cluster.Credentials = cmp.Or(f.Credentials, credentialsFor(f.URL))
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	go func() {
		select {
		case <-quit:
			cancel()
		case <-ctx.Done():
		}
	}()
	node, err := reprise.OpenContext(ctx, game, o)
	switch {
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return nil, nil
	case errors.Is(err, reprise.ErrDeposed):
		return nil, failed(err)
	}
	return node, err
}

// credentialsFor returns the file that the nats command would log in with, unless the URLs name a user.
func credentialsFor(urls string) string {
	if urls == "" || strings.Contains(urls, "@") {
		return ""
	}
	return os.Getenv("NATS_CREDS")
}
