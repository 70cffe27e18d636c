package replaycmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

func blameCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "blame LOG --id COMPONENT",
		Short: "List the inputs that changed a component or a field",
		Long: `List each change to a component, oldest first and through parent sessions, with
the input that made it. The last line says which input gave a field its value.

Where captures are sparse, a change is known only to lie in a range of seqs. The
game's own program replays those stretches, and checks them against the log.`,
		Example: `  reprise replay blame data --id cellar/player --field .At
  reprise replay blame data --id 6f1c2a9e --field .Health --to 4812 --last 1`,
		Args: cmdline.Takes(1, 1),
	}
	o := replay.BlameOptions{Game: game, MaxValue: cmdline.MaxText}
	id := cmd.Flags().String("id", "", "the `component`: a SaveID, the start of one, or a type")
	cmd.Flags().StringVar(&o.Field, "field", "", "follow only this `path`, such as .At.X or .Items[3]")
	cmd.Flags().BoolVar(&o.ThisSession, "no-parents", false, "leave the parent sessions out")
	last := cmd.Flags().Uint16("last", 0, "print only the last `n` changes")
	seqs := addRange(cmd)
	cmdline.CompleteFlag(cmd, "id", inLog(components))
	cmd.RunE = onLog(func(cmd *cobra.Command, log *replay.Log, _ []string) (err error) {
		if *id == "" {
			return errors.New("name the component with --id: a SaveID, the start of one, or a type; replay state lists them")
		}
		if o.ID, err = lookup.ID(cmd.Context(), log, *id); err != nil {
			return err
		}
		if o.From, o.To, err = seqs(log); err != nil {
			return err
		}
		if o.From > log.Info().LastSeq { // or else it would say that nothing changed
			return pastTheEnd(log)
		}
		p := newPrinter(cmd)
		printed, doubt, err := p.blame(cmd.Context(), log, o, int(*last))
		switch err = cmp.Or(p.Flush(), err); {
		case err != nil:
		case doubt != "" && printed == 0:
			warn(cmd, "%s", doubt)
			warn(cmd, "no change to %s is known; replay state shows the components and their fields", cmp.Or(o.Field, "any field"))
		case doubt != "":
			warn(cmd, "%s", doubt)
		case printed == 0:
			warn(cmd, "nothing changed %s of %v; replay state shows the components and their fields", cmp.Or(o.Field, "any field"), o.ID)
		}
		return err
	})
	return cmd
}

// blame prints the changes, or only the last few, and returns how many. doubt says why there may have been others.
func (p *printer) blame(ctx context.Context, log *replay.Log, o replay.BlameOptions, last int) (printed int, doubt string, err error) {
	o.OnBasis = noteDoubt(&doubt)
	changes := log.Blame(ctx, o)
	if last > 0 {
		changes = tail(changes, last)
	}
	for c, err := range changes {
		if err == nil {
			err = p.change(c)
		}
		if err != nil {
			return printed, doubt, err
		}
		printed++
	}
	return printed, doubt, nil
}

// noteDoubt returns a [replay.BlameOptions.OnBasis] that describes the first of the least sure stretches.
func noteDoubt(doubt *string) func(uint64, time.Duration, replay.Basis) {
	weakest := replay.Checked
	return func(seq uint64, _ time.Duration, basis replay.Basis) {
		if weakest.Weaker(basis) != weakest {
			weakest = basis
			*doubt = fmt.Sprintf("changes may be missing: in some steps, such as seq %d, the component's state is %s", seq, basis.Explain())
		}
	}
}

func (p *printer) change(c replay.Change) error {
	if p.json {
		return p.changeAsJSON(c)
	}
	doubt := ""
	if c.Since != c.Seq { // the last of those inputs is no likelier than the others
		c.Subject, c.Source = "?", "?"
		doubt = p.Yellow(fmt.Sprintf("  by one of seqs %d to %d", c.Since, c.Seq))
	}
	if !c.Basis.Exact() {
		doubt += p.Yellow("  " + string(c.Basis))
	}
	subject := p.Cyan(fmt.Sprintf("%-24s", cmdline.Clip(c.Subject)))
	_, err := fmt.Fprintf(p, "%8d  %s  %s  %-8s  %-10s  %s%s\n",
		c.Seq, p.Dim(cmdline.Clock(c.Time)), subject, cmdline.Clip(c.Source), cmdline.Clip(c.Field), p.Arrow(c.From, c.To, !p.brief), doubt)
	return err
}

// changeAsJSON prints a change with its whole values, and streams those that were cut.
func (p *printer) changeAsJSON(c replay.Change) error {
	whole := *erased.Open(&c)
	if whole == nil {
		return cmdline.PrintJSON(p, c)
	}
	c.From, c.To = nil, nil
	line, _ := c.MarshalJSON() // without values it cannot fail
	before, after, _ := bytes.Cut(line, []byte(`"from":null,"to":null`))
	fmt.Fprintf(p, `%s"from":`, before)
	from := whole.From.WriteJSON(p)
	fmt.Fprint(p, `,"to":`)
	to := whole.To.WriteJSON(p)
	p.printf("%s", after)
	return cmp.Or(from, to)
}

// tail yields the last n items, or else the error that ended them.
func tail[T any](items iter.Seq2[T, error], n int) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var kept []T
		for item, err := range items {
			if err != nil {
				yield(item, err)
				return
			}
			kept = append(kept[max(len(kept)+1-n, 0):], item)
		}
		for _, item := range kept {
			if !yield(item, nil) {
				return
			}
		}
	}
}
