package lifecycle_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type (
	secretive struct{ cooldown int } //nolint:unused // the field is the mistake
	clingy    struct{ Friend *crate }
	misspelt  struct{}
	sparse    struct {
		Lives int `cbor:",omitempty"`
	}
)

func (*misspelt) Start() {}

func accept[T, P any](*T, ctx, P) error { return nil }

func TestMistakesInDefinitionsAreRefused(t *testing.T) {
	push := bus.NewCommand[int]("crate", "push")
	crateWith := func(options ...lifecycle.Option) lifecycle.Type { return lifecycle.Define[crate]("crate", options...) }
	done := func(*crate, ctx, string, error) error { return nil }
	mistakes := map[string][]lifecycle.Type{
		"cooldown":                                 {lifecycle.Define[secretive]("a")},
		"Friend":                                   {lifecycle.Define[clingy]("a"), crateType},
		"its method Start is a hook":               {lifecycle.Define[misspelt]("a")},
		"Lives":                                    {lifecycle.Define[sparse]("a", lifecycle.Defaults(sparse{3}))},
		"make each with lifecycle.Define":          {{}},
		"is defined twice":                         {crateType, lifecycle.Define[crate]("box")},
		`the type name "crate" is used by both`:    {crateType, lifecycle.Define[vase]("vase", lifecycle.Renamed("crate"))},
		`type name "a b" is not a valid name`:      {lifecycle.Define[crate]("a b")},
		`already has a handler in type "crate"`:    {crateWith(lifecycle.Handle(push, accept[crate, int])), lifecycle.Define[vase]("vase", lifecycle.Handle(push, accept[vase, int]))},
		"is built in":                              {crateWith(lifecycle.Handle(lifecycle.NewGame, accept[crate, bus.None]))},
		"is in a reserved domain":                  {crateWith(lifecycle.Raises(bus.NewEvent[int]("save", "mine")))},
		"declared twice, in different ways":        {crateWith(lifecycle.Handle(push, accept[crate, int]), lifecycle.Raises(bus.NewEvent[int]("crate", "push")))},
		"declared with two payloads":               {crateWith(lifecycle.On(bus.NewEvent[int]("scene", "ready"), accept[crate, int]))},
		"belongs to lifecycle_test.vase":           {crateWith(lifecycle.Handle(push, accept[vase, int]))},
		"its last migration gives":                 {crateWith(toV2)},
		"and the next takes a lifecycle_test.hero": {lifecycle.Define[heroV2]("a", toV3, toV2)},
		`two tasks are named "long"`:               {crateWith(lifecycle.OnDone(tasks["long"], done), lifecycle.OnDone(lifecycle.NewTask("long", echo), done))},
	}
	for _, name := range []string{"Main Menu", "a.b", "*", ""} {
		mistakes[`domain "`+name+`" is not a valid name`] = []lifecycle.Type{crateWith(lifecycle.Raises(bus.NewEvent[int](name, "verb")))}
		mistakes[`verb "`+name+`" is not a valid name`] = []lifecycle.Type{crateWith(lifecycle.Handle(bus.NewCommand[int]("domain", name), accept[crate, int]))}
	}
	for want, types := range mistakes {
		err := machine.Check(&lifecycle.Game{Types: types})
		assert.ErrorContains(t, err, want)
	}
	err := machine.Check(&lifecycle.Game{TickRate: -1})
	assert.ErrorContains(t, err, "TickRate")
}

func TestMisuseEndsTheHandlerAndTheGameGoesOn(t *testing.T) {
	ring := bus.NewEvent[int]("bell", "ring")
	stray := lifecycle.NewTask("stray", func(context.Context, int) (int, error) { return 0, nil })
	game := newPuppetWith([]lifecycle.Option{lifecycle.Raises(ring)}, nil, crateType)
	g := gametest.Start(t, game.Game, gametest.Lenient())
	for want, misuse := range map[string]func(ctx){
		"declare it with lifecycle.Raises": func(c ctx) { bus.NewEvent[int]("bell", "toll").Raise(c, 1) },
		"is not a valid name":              func(c ctx) { bus.NewCommand[int]("Main Menu", "open").Send(c, 1) },
		"only the machine itself":          func(c ctx) { lifecycle.SceneReady.Raise(c, lifecycle.SceneChange{}) },
		"is not among the game's Types":    func(c ctx) { lifecycle.Spawn(c, &vase{}) },
		"is a nil pointer":                 func(c ctx) { lifecycle.Spawn[crate](c, nil) },
		"needs a SaveID":                   func(c ctx) { lifecycle.Register(c, state.SaveID{}, &crate{}) },
		"needs an OnDone":                  func(c ctx) { stray.Start(c, 1) },
		"needs After from 0":               func(c ctx) { lifecycle.Schedule(c, ring, 1, lifecycle.Timer{After: -1}) },
		"and Every from 1ms":               func(c ctx) { lifecycle.Schedule(c, ring, 1, lifecycle.Timer{Every: time.Microsecond}) },
	} {
		err := game.try(g, misuse)
		assert.ErrorIs(t, err, bus.ErrFailed)
		assert.ErrorContains(t, err, want)
		game.do(t, g, func(ctx) {})
	}

	for want, misuse := range map[string]func(ctx){
		"cannot spawn":         func(c ctx) { lifecycle.Spawn(c, &crate{}) },
		"only a component can": func(c ctx) { c.Pause() },
	} {
		assert.ErrorContains(t, gametest.Start(t, newPuppet(misuse, crateType).Game, gametest.MayStop()).Err(), want)
	}
}
