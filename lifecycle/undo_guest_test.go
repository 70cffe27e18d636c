package lifecycle_test

import (
	"iter"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

type counter struct {
	Served []string
	Owed   lifecycle.Pending
}

func TestAnUpdatedGuestKeepsJustWhatItsCommandsKept(t *testing.T) {
	buy := bus.NewCommand[string]("shop", "buy")
	shop := func(version string) *lifecycle.Game {
		return &lifecycle.Game{
			Name: "den", Version: version,
			Setup: func(c ctx) error { lifecycle.Register(c, itID, &counter{}); return nil },
			Types: []lifecycle.Type{lifecycle.Define[counter]("counter", lifecycle.Handle(buy, func(s *counter, c ctx, how string) error {
				switch s.Served = append(s.Served, how); {
				case how == "refused" && version == "1":
					return errNoSale
				case how == "error as a reply":
					c.Reply(c.Defer(), nil, errNoSale)
				case how == "put off":
					s.Owed = c.Defer()
				case how == "settle":
					c.Reply(s.Owed, nil, errNoSale)
				}
				return nil
			}))},
		}
	}
	r := joinRig(t, shop("1"))
	keyframe := must(r.guest.ReportPoint())
	keyframe.Source = bus.GuestPrefix + "den"
	r.play(keyframe)
	for _, how := range []string{"refused", "error as a reply", "put off", "settle"} {
		r.play(must(buy.Message(how)))
	}

	r.guest = nil
	joining := r.play(joinInput(shop("2"), false))[0]
	feed := func(from uint64) iter.Seq2[*bus.Step, error] {
		return func(yield func(*bus.Step, error) bool) {
			for _, step := range r.log {
				if step.LastSeq() >= from && !yield(step, nil) {
					return
				}
			}
		}
	}
	run := func(w *machine.Work) bus.Message { return w.Run(t.Context(), r.store, nil) }
	updated, changed, err := machine.RecoverGuest(shop("2"), machine.Options{}, joining, feed, run)
	require.NoError(t, err)
	require.NotEmpty(t, changed)
	require.NoError(t, updated.View(func(c ctx) {
		assert.Equal(t, []string{"error as a reply", "put off", "settle"}, it[counter](c).Served)
	}))
	assert.Empty(t, updated.Outbox(0), "nothing is reported as lost, or answered twice")
}
