package nodetest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

type (
	gear   interface{ isGear() }
	blade  struct{ Damage int }
	loaf   struct{}
	armory struct{ Racks []gear }
)

func (*blade) isGear() {}
func (loaf) isGear()   {}

var (
	gearCases = state.CasesOf(map[string]gear{"sword": &blade{}, "bread": loaf{}})

	stow      = bus.NewCommand[gear]("armory", "stow")
	stowed    = bus.NewEvent[gear]("armory", "stowed")
	hostRacks = bus.NewQuery[bus.None, []gear]("armory", "racks")
	copyRacks = bus.NewQuery[bus.None, []gear]("depot", "racks")
)

// armoryGame has a host and a guest, each of which keeps all that is stowed.
func armoryGame() *lifecycle.Game {
	process := func(name string, racks bus.Query[bus.None, []gear], more ...lifecycle.Option) *lifecycle.Game {
		return &lifecycle.Game{
			Name: name, BarrierDeadline: processtest.Patience, Cases: []state.Cases{gearCases},
			Types: []lifecycle.Type{lifecycle.Define[armory](name, append(more,
				lifecycle.On(stowed, func(a *armory, _ *lifecycle.Context, g gear) error { a.Racks = append(a.Racks, g); return nil }),
				lifecycle.Answer(racks, func(a *armory, _ *lifecycle.Context, _ bus.None) ([]gear, error) { return a.Racks, nil }),
			)...)},
			Setup: func(ctx *lifecycle.Context) error { lifecycle.Register(ctx, state.IDFor(name), &armory{}); return nil },
		}
	}
	game := process("armory", hostRacks, lifecycle.Handle(stow, func(_ *armory, ctx *lifecycle.Context, g gear) error { stowed.Raise(ctx, g); return nil }))
	game.Guests = []*lifecycle.Game{process("depot", copyRacks)}
	return game
}

func TestCasesTravelBetweenProcesses(t *testing.T) {
	t.Parallel()
	dir, game := t.TempDir(), armoryGame()
	node := open(t, game, reprise.Options{Dir: dir})
	guest, err := reprise.Join(game.Guests[0], reprise.GuestOptions{Dir: dir, Logger: testLogger(t)})
	require.NoError(t, err)
	defer guest.Close()
	c := connect(t, dir)
	heard := client.Subscribe(patient(t), c, stowed.With(gearCases), client.Now)

	call[gear](t, node, stow, &blade{1})
	require.ErrorContains(t, stow.Call(patient(t), c, loaf{}), "give them to the topic's With")
	require.NoError(t, client.Send[gear](c, stow.With(gearCases), loaf{}))
	require.NoError(t, c.Flush(patient(t)))
	plain := connectPlainly(t, node.URL())
	_, err = plain.RequestWithContext(patient(t), "app.armory.stow", []byte(`{"sword": {"damage": 3}}`))
	require.NoError(t, err)

	want := []gear{&blade{1}, loaf{}, &blade{3}}
	var got []gear
	for event, err := range heard {
		require.NoError(t, err)
		if got = append(got, event.Payload); len(got) == len(want) {
			break
		}
	}
	assert.Equal(t, want, got)
	requireRacks := func(racks bus.Query[bus.None, []gear], caller bus.Caller) {
		got, err := racks.Call(patient(t), caller, bus.None{})
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, racks := range []bus.Query[bus.None, []gear]{hostRacks, copyRacks} {
		requireRacks(racks, node)
		requireRacks(racks.With(gearCases), c)
	}
	reply, err := plain.RequestWithContext(patient(t), "app.depot.racks", nil)
	require.NoError(t, err)
	assert.JSONEq(t, `[{"sword":{"Damage":1}},{"bread":{}},{"sword":{"Damage":3}}]`, string(reply.Data))
	last, err := c.Last(patient(t))
	require.NoError(t, err)
	require.NoError(t, node.Close())

	result := verify(t, game, dir)
	assert.True(t, result.OK, result.String())
	log, err := replay.Open(dir)
	require.NoError(t, err)
	defer log.Close()
	player, err := replay.NewPlayer(game, log)
	require.NoError(t, err)
	require.NoError(t, player.Seek(t.Context(), last))
	requireRacks(hostRacks, player)
}
