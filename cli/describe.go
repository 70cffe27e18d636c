package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/outline"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// completionWait is how long the completion of a subject waits for a running game.
const completionWait = 2 * time.Second

func describeCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "describe [LOG]",
		Short: "List a game's subjects, with their payloads and answers",
		Long: `List each subject of a game: its kind, who may send on it, its payload and its answer.
With --json, print all of them as an AsyncAPI 3 document.

It describes the build that recorded LOG, or the running game that --dir or --url names.
With none of those, a game's own program describes itself.`,
		Example: "  GAME describe\n  reprise describe --dir data --json",
		Args:    cmdline.Takes(0, 1),
	}
	var host hostFlags
	host.addTo(cmd)
	players := cmd.Flags().Bool("players", false, "only what players may send and see")
	all := cmd.Flags().Bool("all", false, "list the built-in subjects too, as --json always does")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var doc *outline.Document
		if len(args) > 0 {
			doc, err = describeLog(cmd, game, args[0], host.namespace)
		} else {
			doc, err = describeGame(cmd, game, &host, statusWait)
		}
		if err != nil {
			return err
		}
		d, namespace := doc.Description()
		if *players {
			d = d.ForPlayers()
		}
		if cmdline.WantsJSON(cmd) {
			return cmdline.PrintJSON(cmd.OutOrStdout(), d.Document(doc.Info.Title, doc.Info.Version, namespace))
		}
		if !*all {
			d = d.Only(func(t outline.Topic) bool { return !t.BuiltIn })
		}
		return printDescription(cmd.OutOrStdout(), d, namespace)
	}
	return cmd
}

// describeGame asks the running game, unless the program has the code and no game is named.
func describeGame(cmd *cobra.Command, game *lifecycle.Game, host *hostFlags, wait time.Duration) (*outline.Document, error) {
	if game != nil && !cmd.Flags().Changed("dir") && !cmd.Flags().Changed("url") {
		return describeCode(game, host.namespace)
	}
	running, err := host.connect()
	if err != nil {
		return nil, err
	}
	defer running.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), wait)
	defer cancel()
	text, err := running.Describe(ctx)
	if err != nil {
		return nil, failed(err)
	}
	doc := new(outline.Document)
	return doc, json.Unmarshal(text, doc)
}

func describeCode(game *lifecycle.Game, namespace string) (*outline.Document, error) {
	d, err := machine.Describe(machine.WithApplication(game))
	if err != nil {
		return nil, err
	}
	return d.With(machine.DescribeBuiltIn()).Document(game.Name, game.Version, namespace), nil
}

// describeLog falls back on the program's own game, if the log has no description and is of that game and version.
func describeLog(cmd *cobra.Command, game *lifecycle.Game, path, namespace string) (*outline.Document, error) {
	log, err := replay.Open(path)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	h, d := log.Header(), new(outline.Description)
	switch {
	case h.Topics != "":
	case game != nil && game.Name == h.Game && game.Version == h.GameVersion:
		fmt.Fprintln(cmd.ErrOrStderr(), "The log has no description, so this is that of the program's own game, which has the same name and version.")
		return describeCode(game, namespace)
	default:
		return nil, fmt.Errorf("%s has no description, since package solo or an earlier release wrote it\n"+
			"run `GAME describe`, where GAME is a program that calls cli.Main with the game %q at version %q", log.Path(), h.Game, h.GameVersion)
	}
	if err := json.Unmarshal([]byte(h.Topics), d); err != nil {
		return nil, fmt.Errorf("%s: its description: %w", log.Path(), err)
	}
	return d.With(machine.DescribeBuiltIn()).Document(h.Game, h.GameVersion, namespace), nil
}

func printDescription(out io.Writer, d *outline.Description, namespace string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SUBJECT\tKIND\tSENT BY\tPAYLOAD")
	for _, t := range d.Topics {
		types := t.Payload.Summary()
		if t.Answer != nil {
			types += " -> " + t.Answer.Summary()
		}
		if t.Public {
			t.Kind = "public " + t.Kind
		} else if t.Private {
			t.Kind = "private " + t.Kind
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", cmdline.Text(namespace+"."+t.Name), cmdline.Text(t.Kind), cmdline.Text(t.Senders), cmdline.Text(types))
	}
	if len(d.Schemas) > 0 {
		fmt.Fprintln(table, "\nTYPE\tMEMBERS (! marks a required one)")
	}
	for _, name := range slices.Sorted(maps.Keys(d.Schemas)) {
		fmt.Fprintf(table, "%s\t%s\n", cmdline.Text(name), cmdline.Text(d.Schemas[name].Summary()))
	}
	return table.Flush()
}

// completeSubject offers the subjects that the owner may send on, or only the queries.
func completeSubject(game *lifecycle.Game, host *hostFlags, queries bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		var subjects []string
		if doc, err := describeGame(cmd, game, host, completionWait); err == nil && len(args) == 0 {
			d, namespace := doc.Description()
			for _, t := range d.Topics {
				if t.Senders != outline.Game && (!queries || t.Answer != nil) {
					subjects = append(subjects, namespace+"."+t.Name)
				}
			}
		}
		return cmdline.Offer(typed, subjects), cobra.ShellCompDirectiveNoFileComp
	}
}
