package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/cmdline"
)

func urlCommand() *cobra.Command {
	var host hostFlags
	cmd := &cobra.Command{
		Use:   "url",
		Short: "Print a running node's URL, with the owner's password in it",
		Long: `Print a running node's URL, with the owner's password in it.
The exit status is 2 if no node runs in the folder, so a script can wait for one.
For a node on a cluster it prints the cluster's URLs, which outlive the node.`,
		Example: `  nats --server "$(GAME url)" sub 'app.>'`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			url, err := reprise.URL(host.dir)
			switch {
			case err != nil:
			case cmdline.WantsJSON(cmd):
				err = cmdline.PrintJSON(cmd.OutOrStdout(), map[string]string{"url": url})
			default:
				_, err = fmt.Fprintln(cmd.OutOrStdout(), cmdline.Text(url))
			}
			return host.explain(err)
		},
	}
	addDirFlag(cmd, &host.dir)
	return cmd
}
