package replay

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/reprise/reprise/bus"
)

// The limits of [Log.Why].
const (
	maxCauses  = 200
	maxEffects = 2000
	// effectWindow is how many seqs past the last effect are searched for
	// another, and maxEffectSearch how many in all.
	effectWindow    = 100_000
	maxEffectSearch = 1_000_000
)

// Chain is a message with what led to it and what followed from it.
type Chain struct {
	Causes  []Message `json:"causes"` // the furthest first
	Message Message   `json:"message"`
	Effects []Effect  `json:"effects"` // as a tree, in depth-first order

	// MoreCauses says that the first of Causes has a cause too, which is past the
	// limit or in a session that is not at hand. MoreEffects says that the list
	// of effects is cut short.
	MoreCauses  bool `json:"more_causes"`
	MoreEffects bool `json:"more_effects"`
	// Searched is the last seq that was searched for effects.
	Searched uint64 `json:"searched"`
	// Damage is what ended the search for causes or effects early, or nil.
	Damage error `json:"-"`
}

// Effect is a message that followed from another. Direct effects have Depth 1.
type Effect struct {
	Depth   int     `json:"depth"`
	Message Message `json:"message"`
}

// Why returns the causes and effects of the message seq, across steps and
// processes. Causes are followed into parent sessions. Effects are looked for in
// the reach seqs after the message; zero means a million. Damage to any other step
// only ends the search.
func (l *Log) Why(ctx context.Context, seq, reach uint64) (*Chain, error) {
	step, err := l.Step(seq)
	if err != nil {
		return nil, err
	}
	chain := &Chain{Causes: []Message{}, Message: messageOf(step, int(seq-step.Input().Seq))}
	for _, err := range []error{l.findCauses(ctx, chain, step), l.findEffects(ctx, chain, cmp.Or(reach, maxEffectSearch))} {
		if err != nil && !isDamage(err) {
			return nil, err
		}
		chain.Damage = cmp.Or(chain.Damage, err)
	}
	return chain, nil
}

func (l *Log) findCauses(ctx context.Context, chain *Chain, step *bus.Step) error {
	m := chain.Message
	pending := func() bool { return m.Cause != 0 && m.Cause < m.Seq && len(chain.Causes) < maxCauses }
	err := l.ancestry(func(session *Log) (more bool, err error) {
		for pending() && m.Cause >= session.Info().FirstSeq {
			if m.Cause < step.Input().Seq {
				if step, err = session.Step(m.Cause); err != nil {
					return false, err
				}
			}
			m = messageOf(step, int(m.Cause-step.Input().Seq))
			chain.Causes = append(chain.Causes, m)
		}
		return pending(), ctx.Err()
	})
	slices.Reverse(chain.Causes)
	chain.MoreCauses = m.Cause != 0
	if errors.Is(err, ErrOutside) {
		return nil
	}
	return err
}

func (l *Log) findEffects(ctx context.Context, chain *Chain, reach uint64) error {
	root := chain.Message.Seq
	effects := map[uint64][]Message{root: nil} // by cause, for the root and each effect
	latest := root
	defer func() { chain.Effects = flatten([]Effect{}, effects, root, 1) }()
	for step, err := range l.steps(ctx, root, 0) {
		if err != nil {
			return err
		}
		for i := range step.Messages {
			m := &step.Messages[i]
			if m.Cause < root || m.Cause > latest || m.Cause >= m.Seq {
				continue
			}
			if _, related := effects[m.Cause]; !related {
				continue
			}
			if chain.MoreEffects = len(effects) > maxEffects; chain.MoreEffects {
				break
			}
			effects[m.Cause] = append(effects[m.Cause], messageOf(step, i))
			effects[m.Seq], latest = nil, m.Seq
		}
		chain.Searched = step.LastSeq()
		if chain.MoreEffects || chain.Searched-latest >= effectWindow || chain.Searched-root >= reach {
			break
		}
	}
	return nil
}

func flatten(tree []Effect, effects map[uint64][]Message, cause uint64, depth int) []Effect {
	for _, m := range effects[cause] {
		tree = flatten(append(tree, Effect{depth, m}), effects, m.Seq, depth+1)
	}
	return tree
}
