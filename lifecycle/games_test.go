package lifecycle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// A hand lets a test run code of its own inside a step. The code is named by
// its index, so a replay runs it again.
type hand struct{}

var (
	runCode = bus.NewCommand[int]("hand", "run")
	handID  = state.IDFor("hand")
)

// puppet is a game with a hand in it.
type puppet struct {
	*lifecycle.Game
	code []func(ctx) error
}

// newPuppet returns a game whose Setup registers a hand, and then calls setup.
func newPuppet(setup func(ctx), types ...lifecycle.Type) *puppet {
	return newPuppetWith(nil, setup, types...)
}

func newPuppetWith(handOptions []lifecycle.Option, setup func(ctx), types ...lifecycle.Type) *puppet {
	p := &puppet{}
	run := lifecycle.Handle(runCode, func(_ *hand, c ctx, i int) error { return p.code[i](c) })
	p.Game = &lifecycle.Game{
		Name:  "puppet",
		Types: append(types, lifecycle.Define[hand]("hand", append(handOptions, run)...)),
		Setup: func(c ctx) error {
			if lifecycle.Register(c, handID, &hand{}); setup != nil {
				setup(c)
			}
			return nil
		},
	}
	return p
}

// message returns the input that runs code.
func (p *puppet) message(code func(ctx)) bus.Message {
	p.code = append(p.code, func(c ctx) error { code(c); return nil })
	return must(runCode.Message(len(p.code) - 1))
}

func (p *puppet) try(g *gametest.Game, code func(ctx)) error { return g.Submit(p.message(code)).Err() }

func (p *puppet) do(t testing.TB, g *gametest.Game, code func(ctx)) {
	t.Helper()
	require.NoError(t, p.try(g, code))
}

// one returns a game of one global component, whose SaveID is that of "it".
func one[T any](value T, options ...lifecycle.Option) *puppet {
	return newPuppet(func(c ctx) { lifecycle.Register(c, itID, new(value)) }, lifecycle.Define[T]("it", options...))
}

var itID = state.IDFor("it")

func it[T any](c ctx) *T {
	value, _ := lifecycle.RefTo[T](itID).Get(c)
	return value
}

// bare drives a machine with no log, for tests of the machine alone.
type bare struct {
	*machine.Host
	t       testing.TB
	store   machine.Store
	pending []*machine.Work
}

func newHost(game *lifecycle.Game) (*machine.Host, error) {
	return machine.NewHost(game, machine.Options{})
}

func startBare(t testing.TB, game *lifecycle.Game) *bare {
	return startBareWith(t, game, machine.Options{})
}

func startBareWith(t testing.TB, game *lifecycle.Game, o machine.Options) *bare {
	b := &bare{Host: must(machine.NewHost(game, o)), t: t, store: savestore.New(t.TempDir())}
	require.NoError(t, b.send(machine.BootInput(machine.BootOptions{Seed: 1})))
	require.True(t, b.Ready(), b.Err())
	return b
}

// stepAt runs one step, and leaves its tasks pending.
func (b *bare) stepAt(at time.Duration, in bus.Message) *bus.Step {
	if in.Source == "" {
		in.Source = bus.SourceOwner
	}
	out, err := b.Step(at, &in)
	if err != nil {
		b.t.Fatal(err)
	}
	b.pending = append(b.pending, out.Start...)
	return out.Step
}

// send runs a step and every task, and returns the last refusal among their replies.
func (b *bare) send(in bus.Message) (refusal error) {
	for {
		for reply := range b.stepAt(b.Now(), in).Replies() {
			if reply.Err != nil {
				refusal = reply.Err
			}
		}
		if len(b.pending) == 0 {
			return refusal
		}
		in, b.pending = b.pending[0].Run(b.t.Context(), b.store, nil), b.pending[1:]
	}
}
