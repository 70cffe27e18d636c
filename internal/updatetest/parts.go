package updatetest

import (
	"context"
	"math/rand/v2"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// define makes a part whose one component has the SaveID of its name, and answers "NAME.get" with a number.
func define[T any](name, scene string, first T, get func(*T) int, options ...lifecycle.Option) part {
	answer := lifecycle.Answer(getter(name), func(c *T, _ *lifecycle.Context, _ bus.None) (int, error) { return get(c), nil })
	return part{lifecycle.Define[T](name, append(options, answer)...), scene, func(ctx *lifecycle.Context) {
		lifecycle.Register(ctx, state.IDFor(name), new(first))
	}}
}

func getter(name string) bus.Query[bus.None, int] { return bus.NewQuery[bus.None, int](name, "get") }

// does handles a command that has no payload and cannot fail.
func does[T any](command bus.Command[bus.None], do func(*T, *lifecycle.Context)) lifecycle.Option {
	return lifecycle.Handle(command, func(c *T, ctx *lifecycle.Context, _ bus.None) error { do(c, ctx); return nil })
}

// The hero has a field that is renamed.
type (
	firstHero struct{ HP int }
	hero      struct {
		Health int `reprise:"was=HP"`
	}
	untaggedHero struct{ Health int }
)

var hurt = bus.NewCommand[bus.None]("hero", "hurt")

func (b Build) hero() part {
	switch {
	case !b.has(FieldRenamed):
		return heroWith(firstHero{100}, func(h *firstHero) *int { return &h.HP })
	case b.forgets(wasHP):
		return heroWith(untaggedHero{100}, func(h *untaggedHero) *int { return &h.Health })
	}
	return heroWith(hero{100}, func(h *hero) *int { return &h.Health })
}

func heroWith[T any](first T, health func(*T) *int) part {
	return define("hero", "", first, func(h *T) int { return *health(h) }, does(hurt, func(h *T, _ *lifecycle.Context) { *health(h) -= 10 }))
}

// The wizard loses one field, and gains another.
type (
	firstWizard struct{ Spells, Mana int }
	wizard      struct {
		_      struct{} `reprise:"removed=Mana"`
		Spells int
		Title  string
	}
	untaggedWizard struct {
		Spells int
		Title  string
	}
)

var study = bus.NewCommand[bus.None]("wizard", "study")

func (b Build) wizard() part {
	switch {
	case !b.has(FieldReplaced):
		return wizardWith(firstWizard{Mana: 5}, func(w *firstWizard) *int { return &w.Spells })
	case b.forgets(removedMana):
		return wizardWith(untaggedWizard{}, func(w *untaggedWizard) *int { return &w.Spells })
	}
	return wizardWith(wizard{}, func(w *wizard) *int { return &w.Spells })
}

func wizardWith[T any](first T, spells func(*T) *int) part {
	return define("wizard", "", first, func(w *T) int { return *spells(w) }, does(study, func(w *T, _ *lifecycle.Context) { *spells(w)++ }))
}

// The armoury holds a case that is renamed.
type (
	armoury struct{ Rack []weapon }
	weapon  interface{ damage() int }
	sword   struct{ Edge int }
)

func (s sword) damage() int { return s.Edge }

var forge = bus.NewCommand[bus.None]("armoury", "forge")

func (b Build) cases() []state.Cases {
	return []state.Cases{state.CasesOf(map[string]weapon{since(b, CaseRenamed, "blade", "sword"): sword{}})}
}

func (Build) armoury() part {
	damage := func(a *armoury) (sum int) {
		for _, w := range a.Rack {
			sum += w.damage()
		}
		return sum
	}
	return define("armoury", "", armoury{}, damage, does(forge, func(a *armoury, _ *lifecycle.Context) { a.Rack = append(a.Rack, sword{7}) }))
}

// The scout has a task that is renamed.
type scout struct{ Miles int }

var sendOut = bus.NewCommand[bus.None]("scout", "go")

// Task returns the name of the scout's task.
func (b Build) Task() string { return since(b, TaskRenamed, "explore", "survey") }

func (b Build) scout() part {
	walk := lifecycle.NewTask(b.Task(), func(_ context.Context, days int) (miles int, _ error) { return 20 * days, nil })
	return define("scout", "", scout{}, func(s *scout) int { return s.Miles },
		does(sendOut, func(_ *scout, ctx *lifecycle.Context) { walk.Start(ctx, 2) }),
		lifecycle.OnDone(walk, func(s *scout, _ *lifecycle.Context, miles int, err error) error { s.Miles += miles; return err }))
}

// The gate waits for a signal that is renamed. That wakes it once when it is raised, and once at each load.
type gate struct{ Wakings int }

var (
	unlock   = bus.NewCommand[bus.None]("gate", "unlock")
	unlocked = bus.NewSignal("gate", "unlocked")
)

func (b Build) gate() part {
	signal := since(b, SignalRenamed, unlocked, bus.NewSignal("gate", "opened"))
	return define("gate", "", gate{}, func(g *gate) int { return g.Wakings },
		does(unlock, func(_ *gate, ctx *lifecycle.Context) { signal.Raise(ctx) }),
		lifecycle.When(signal, func(g *gate, _ *lifecycle.Context) error { g.Wakings++; return nil }))
}

// The chest is in a scene that is renamed, and later moves to another.
type chest struct{ Gems int }

var stash = bus.NewCommand[bus.None]("chest", "stash")

// Bedroom returns the name of the scene that is renamed.
func (b Build) Bedroom() string { return since(b, SceneRenamed, "bedroom", "room1") }

func (b Build) chest() part {
	return define("chest", since(b, ComponentMoved, "cellar", b.Bedroom()), chest{}, func(c *chest) int { return c.Gems },
		does(stash, func(c *chest, _ *lifecycle.Context) { c.Gems++ }))
}

func moveChest(slot *lifecycle.Slot) error {
	slot.Move(state.IDFor("chest"), "cellar")
	return nil
}

// Ballast makes a game too large for a recovery point after each input, so a recovery has inputs to apply.
type ballast struct{ Bytes []byte }

func (b Build) ballast() part {
	first := ballast{make([]byte, b.Ballast)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(first.Bytes)
	return define("ballast", "", first, func(b *ballast) int { return len(b.Bytes) })
}
