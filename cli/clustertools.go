package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/internal/net/protocol"
)

// addClusterTools adds nats-config and replay pull, and lets a cluster's URL be the LOG of any tool.
func addClusterTools(root *cobra.Command) {
	root.AddCommand(natsConfigCommand())
	for _, cmd := range root.Commands() {
		acceptCluster(cmd)
		if cmd.Name() == "replay" {
			for _, tool := range cmd.Commands() {
				acceptCluster(tool)
			}
			cmd.AddCommand(pullCommand())
		}
	}
}

func natsConfigCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "nats-config [NAMESPACE...]",
		Short:   "Print the lines that each server of a NATS cluster needs",
		Example: "  GAME nats-config >> nats-server.conf\n  GAME nats-config match-1 match-2",
		RunE: func(cmd *cobra.Command, namespaces []string) error {
			if len(namespaces) == 0 {
				namespaces = []string{""}
			}
			games := make([]protocol.Subjects, len(namespaces))
			for i, namespace := range namespaces {
				var err error
				if games[i], err = protocol.SubjectsOf(namespace); err != nil {
					return err
				}
			}
			slices.Sort(games)
			config := jetstream.Config(slices.Compact(games)...)
			if cmdline.WantsJSON(cmd) {
				return cmdline.PrintJSON(cmd.OutOrStdout(), map[string]string{"config": config})
			}
			_, err := io.WriteString(cmd.OutOrStdout(), config)
			return err
		},
	}
}

// acceptCluster makes a tool work on a temporary copy of each LOG that is on a cluster.
func acceptCluster(tool *cobra.Command) {
	logs, run := strings.Count(tool.Use, "LOG"), tool.RunE
	if logs == 0 || tool.Hidden {
		return
	}
	tool.RunE = func(cmd *cobra.Command, args []string) error {
		for i, arg := range args[:min(logs, len(args))] {
			source, ok := parseSource(arg)
			if !ok {
				continue
			}
			dir, err := os.MkdirTemp("", "reprise-")
			if err != nil {
				return failed(err)
			}
			defer os.RemoveAll(dir)
			if args[i], err = jetstream.Pull(cmd.Context(), source, dir); err != nil {
				return err
			}
		}
		return run(cmd, args)
	}
}

func pullCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "pull URL[/NAMESPACE[/SESSION]] FILE",
		Short: "Copy a session from a cluster to a file",
		Long: `Copy a session from a cluster to a new file: the newest, as far as it has got,
unless the URL names another. Every tool takes such a URL as its LOG, too.

With --all, FILE is a data folder, which gets every session and the saves. Run
again, it copies only what is new.`,
		Example: "  GAME replay pull \"$NATS_URL\" session.rlog\n  GAME replay pull \"$NATS_URL/match-7\" backup --all",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			source, ok := parseSource(args[0])
			switch {
			case !ok:
				return errors.New("the first argument is no cluster's URL: give nats://USER:PASSWORD@HOST:PORT")
			case all && source.Session != "":
				return errors.New("--all copies every session, and the URL names one")
			case all:
				err = reprise.Pull(cmd.Context(), reprise.Cluster{URL: source.URL, Credentials: source.Credentials}, source.Namespace, args[1])
			default:
				err = pullFile(cmd.Context(), source, args[1])
			}
			if err != nil {
				return err
			} else if cmdline.WantsJSON(cmd) {
				return cmdline.PrintJSON(cmd.OutOrStdout(), map[string]string{"path": args[1]})
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "wrote", cmdline.Text(args[1]))
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "copy every session and the saves into a data folder")
	return cmd
}

func pullFile(ctx context.Context, source jetstream.Source, file string) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s exists: name a new file", file)
	}
	dir, err := os.MkdirTemp(filepath.Dir(file), ".pull-")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", file, errors.Unwrap(err))
	}
	defer os.RemoveAll(dir)
	path, err := jetstream.Pull(ctx, source, dir)
	if err != nil {
		return err
	}
	return failed(durable.Rename(path, file))
}

func parseSource(text string) (jetstream.Source, bool) {
	source, ok := jetstream.ParseSource(text)
	source.Credentials = credentialsFor(source.URL)
	return source, ok
}
