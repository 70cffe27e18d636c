package replaycmd

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/replay"
)

func whyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "why LOG SEQ",
		Short:   "Print what led to a message, and what followed from it",
		Example: "  reprise replay why data 4812",
		Args:    cmdline.Takes(2, 2),
		RunE: onLog(func(cmd *cobra.Command, log *replay.Log, args []string) error {
			session, seq, err := locate(log, args[0])
			if err != nil {
				return err
			}
			defer session.Close()
			chain, err := session.Why(cmd.Context(), seq, 0)
			if err != nil {
				return err
			}
			return cmp.Or(output(cmd, chain, func(p *printer) error { return p.chain(chain) }), cutShortBy(chain.Damage))
		}),
	}
}

// cutShortBy explains why a chain that has been printed is followed by an error.
func cutShortBy(damage error) error {
	if damage == nil {
		return nil
	}
	return fmt.Errorf("any further causes or effects cannot be read: %w", damage)
}

// chain prints causes and effects as one tree.
func (p *printer) chain(chain *replay.Chain) error {
	path := slices.Concat(chain.Causes, []replay.Message{chain.Message})
	if chain.MoreCauses {
		p.printf("… caused by seq %d", path[0].Cause)
	}
	depth := min(len(chain.Causes), 8)
	for i := range path {
		mark := "  "
		if i == len(path)-1 {
			mark = p.Bold("> ")
		}
		fmt.Fprint(p, mark)
		if err := p.message(&path[i], min(i, depth)); err != nil {
			return err
		}
	}
	for i, effect := range chain.Effects {
		if p.cutShort(p, i, len(chain.Effects), "effect") {
			break
		}
		fmt.Fprint(p, "  ")
		if err := p.message(&effect.Message, depth+effect.Depth); err != nil {
			return err
		}
	}
	if chain.MoreEffects {
		p.printf("… and more effects than are listed: ask why of a later one")
	}
	return nil
}
