package replaycmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/replay"
)

// addFilter adds the flags that pick messages, and returns what reads them.
func addFilter(cmd *cobra.Command) func(*replay.Log) (replay.Filter, error) {
	var f replay.Filter
	flags := cmd.Flags()
	flags.StringSliceVar(&f.Subjects, "subject", nil, "only subjects that match this `pattern`, such as app.arena.*; repeat it for several")
	flags.StringVar(&f.Source, "source", "", "only from this `source`, such as owner, guest or player:ada; commas separate several")
	kind := flags.String("kind", "", "only this `kind`: event, command, query or answer")
	id := flags.String("id", "", "only from, to or about this `component`: a SaveID, the start of one, or a type")
	flags.StringVar(&f.Text, "grep", "", "only with this `text` in the subject, payload or error")
	flags.BoolVar(&f.Refused, "refused", false, "only those that were refused")
	flags.BoolVar(&f.Inputs, "inputs", false, "only inputs, without what followed from them")
	flags.BoolVar(&f.Parents, "parents", false, "begin with the parent sessions")
	seqs := addRange(cmd)
	completeFlag(cmd, "kind", "event", "command", "query", "answer")
	cmdline.CompleteFlag(cmd, "subject", inLog(subjects))
	cmdline.CompleteFlag(cmd, "source", inLog(sources))
	cmdline.CompleteFlag(cmd, "id", inLog(components))

	return func(log *replay.Log) (_ replay.Filter, err error) {
		var known bool
		if f.Kind, known = valid.Kind(*kind); !known {
			return f, fmt.Errorf("%.80q is not a kind: want event, command, query or answer", *kind)
		}
		if *id != "" {
			if f.ID, err = lookup.ID(cmd.Context(), log, *id); err != nil {
				return f, err
			}
		}
		f.From, f.To, err = seqs(log)
		first := log.Info().FirstSeq
		f.Parents = f.Parents || f.From != 0 && f.From < first || f.To != 0 && f.To < first
		return f, err
	}
}

func catCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cat LOG",
		Short: "Print a session's messages",
		Long:  "Print a session's messages, one to a line. What followed from an input is indented under it.",
		Example: `  reprise replay cat data --subject 'app.sokoban.*' --from 90s --to 2m
  reprise replay cat data --id totals --json
  reprise replay cat data --from end --follow`,
		Args: cmdline.Takes(1, 1),
	}
	filter := addFilter(cmd)
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing while the game runs")
	limit := cmd.Flags().Uint64("limit", 0, "stop after `n` messages")
	cmd.RunE = onLog(func(cmd *cobra.Command, log *replay.Log, _ []string) error {
		f, err := filter(log)
		if err != nil {
			return err
		}
		p := newPrinter(cmd)
		messages := log.Messages(cmd.Context(), f)
		if *follow {
			messages = log.Follow(cmd.Context(), f, func() { p.Flush() })
		}
		var printed uint64
		for m, err := range messages {
			if *follow && errors.Is(err, context.Canceled) {
				break
			}
			if err == nil {
				err = p.logged(m)
			}
			if err != nil {
				return cmp.Or(p.Flush(), err)
			}
			if printed++; printed == *limit {
				break
			}
		}
		switch {
		case printed > 0 || *follow:
		case f.From > log.Info().LastSeq:
			warn(cmd, "%v", pastTheEnd(log))
		default:
			warn(cmd, "no message matches")
		}
		return p.Flush()
	})
	return cmd
}
