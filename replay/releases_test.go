package replay_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// This file has one game as it was first released, and three updates of it.

type ctx = *lifecycle.Context

var knightID, pouchID, crateID, clerkID = state.IDFor("knight"), state.IDFor("pouch"), state.IDFor("crate"), state.IDFor("clerk")

type (
	weapon   interface{ weapon() }
	knifeV1  struct{ Sharp int }
	tileV1   struct{ Depth, Ground uint8 }
	knightV1 struct {
		HP, Mana, Gold int
		Held           weapon
		Tiles          []tileV1
	}
	blowV1 struct {
		Dmg    int    `json:"dmg"`
		Ground uint8  `json:"ground"`
		Taunt  string `json:"taunt"`
	}
	sightV1 struct{ HP int }
	diceV1  struct{ Sides int }
	crate   struct{ Opened int }
)

func (knifeV1) weapon() {}

var (
	strikeV1 = bus.NewCommand[blowV1]("knight", "strike")
	struckV1 = bus.NewEvent[blowV1]("knight", "struck")
	mendV1   = bus.NewEvent[blowV1]("knight", "mend")
	lookV1   = bus.NewQuery[bus.None, sightV1]("knight", "look")
	earn     = bus.NewCommand[int]("knight", "earn")
	earned   = bus.NewEvent[int]("knight", "earned")
	interest = bus.NewEvent[int]("knight", "interest")
	rollV1   = lifecycle.NewTask("roll", func(_ context.Context, d diceV1) (int, error) { return d.Sides, nil })
	crates   = lifecycle.Define[crate]("crate")
)

func withCrate(c ctx) error { lifecycle.Register(c, crateID, &crate{}); return nil }
func empty(ctx) error       { return nil }

// banking returns the handlers for gold, which one update moves to another type.
func banking[T any](gold func(*T) *int) []lifecycle.Option {
	return []lifecycle.Option{
		lifecycle.Raises(earned),
		lifecycle.Handle(earn, func(t *T, c ctx, n int) error {
			*gold(t) += n
			earned.Raise(c, *gold(t))
			lifecycle.Schedule(c, interest, 1, lifecycle.Timer{After: 3 * time.Second})
			return nil
		}),
		lifecycle.On(interest, func(t *T, _ ctx, n int) error { *gold(t) += n; return nil }),
	}
}

// fighting returns the other handlers of the first release.
func fighting[T any](health func(*T) *int, strike func(*T, blowV1)) []lifecycle.Option {
	return []lifecycle.Option{
		lifecycle.Raises(struckV1),
		lifecycle.Handle(strikeV1, func(t *T, c ctx, b blowV1) error {
			*health(t) -= b.Dmg
			strike(t, b)
			struckV1.Raise(c, b)
			lifecycle.Schedule(c, mendV1, blowV1{Dmg: 1}, lifecycle.Timer{After: 2 * time.Second})
			rollV1.Start(c, diceV1{6})
			return nil
		}),
		lifecycle.On(mendV1, func(t *T, _ ctx, b blowV1) error { *health(t) += b.Dmg; return nil }),
		lifecycle.OnDone(rollV1, func(t *T, _ ctx, n int, err error) error { *health(t) += n; return err }),
		lifecycle.Answer(lookV1, func(t *T, _ ctx, _ bus.None) (sightV1, error) { return sightV1{*health(t)}, nil }),
	}
}

func firstRelease() *lifecycle.Game {
	return &lifecycle.Game{
		Name: "keep", Version: "1", FirstScene: "cellar",
		Scenes: lifecycle.NamedScenes(map[string]func(ctx) error{"cellar": withCrate, "attic": empty}),
		Cases:  []state.Cases{state.CasesOf(map[string]weapon{"knife": knifeV1{}})},
		Types: []lifecycle.Type{crates, lifecycle.Define[knightV1]("knight", slices.Concat(
			banking(func(k *knightV1) *int { return &k.Gold }),
			fighting(func(k *knightV1) *int { return &k.HP }, func(k *knightV1, b blowV1) { k.Tiles[b.Dmg%20].Ground = b.Ground }),
			[]lifecycle.Option{lifecycle.On(lifecycle.SceneLeft, func(k *knightV1, _ ctx, _ lifecycle.SceneChange) error { k.Mana++; return nil })},
		)...)},
		Setup: func(c ctx) error {
			lifecycle.Register(c, knightID, &knightV1{HP: 1000, Held: knifeV1{3}, Tiles: make([]tileV1, 20)})
			return nil
		},
	}
}

// The update in which everything has another name, and has gained a field.

type (
	ground uint8
	blade  struct {
		Edge int `reprise:"was=Sharp"`
		Uses int
	}
	tile struct {
		Depth  uint8
		Ground ground
		Blood  uint8
	}
	paladin struct {
		Health int `reprise:"was=HP"`
		Gold   int
		Held   weapon
		Tiles  []tile
		Blows  int
		Looks  map[string]int
		_      struct{} `reprise:"removed=Mana"`
	}
	blow struct {
		Damage int      `json:"damage" reprise:"was=dmg"`
		Ground ground   `json:"ground"`
		Count  int      `json:"count"`
		_      struct{} `reprise:"removed=taunt"`
	}
	sight struct {
		Health int `reprise:"was=HP"`
		Blows  int
	}
	dice struct {
		Faces int `reprise:"was=Sides"`
		Nth   int
	}
	clerk struct{ Noted int }
)

func (blade) weapon() {}

var grounds = []string{"sand", "mud", "rock"}

func (g ground) MarshalText() ([]byte, error) { return []byte(grounds[g]), nil }

func (g *ground) UnmarshalText(text []byte) error {
	i := slices.Index(grounds, string(text))
	if *g = ground(i); i < 0 {
		return fmt.Errorf("%q is no ground", text)
	}
	return nil
}

var (
	smite   = bus.NewCommand[blow]("paladin", "smite")
	smitten = bus.NewEvent[blow]("paladin", "smitten")
	recoup  = bus.NewEvent[blow]("paladin", "recoup")
	survey  = bus.NewQuery[bus.None, sight]("paladin", "survey")
	throw   = lifecycle.NewTask("throw", func(_ context.Context, d dice) (int, error) { return d.Faces, nil })
)

// renamed is that update. A number that is not zero changes a rule.
type renamed struct {
	armour, louder, mending, faces int
	unwatched                      bool // a blow does not need the new component
}

func (r renamed) game() *lifecycle.Game {
	return &lifecycle.Game{
		Name: "keep", Version: "2", FirstScene: "vault",
		Scenes: lifecycle.NamedScenes(map[string]func(ctx) error{"vault": withCrate, "attic": empty}),
		Cases:  []state.Cases{state.CasesOf(map[string]weapon{"blade": blade{}})},
		Changes: []lifecycle.Change{
			lifecycle.RenamedTopic("knight.strike", smite), lifecycle.RenamedTopic("knight.struck", smitten),
			lifecycle.RenamedTopic("knight.mend", recoup), lifecycle.RenamedTopic("knight.look", survey),
			lifecycle.RenamedTask("roll", "throw"), lifecycle.RenamedScene("cellar", "vault"), lifecycle.RenamedCase[weapon]("knife", "blade"),
		},
		Types: []lifecycle.Type{
			crates,
			lifecycle.Define[clerk]("clerk", lifecycle.On(earned, func(k *clerk, _ ctx, _ int) error { k.Noted++; return nil })),
			lifecycle.Define[paladin]("paladin", append(banking(func(p *paladin) *int { return &p.Gold }),
				lifecycle.Renamed("knight"), lifecycle.Raises(smitten), lifecycle.Handle(smite, r.smite),
				lifecycle.On(recoup, func(p *paladin, _ ctx, b blow) error { p.Health += b.Damage; return nil }),
				lifecycle.OnDone(throw, func(p *paladin, _ ctx, n int, err error) error { p.Health += n; return err }),
				lifecycle.Answer(survey, func(p *paladin, _ ctx, _ bus.None) (sight, error) { return sight{p.Health, p.Blows}, nil }),
			)...),
		},
		Setup: func(c ctx) error {
			lifecycle.Register(c, clerkID, &clerk{})
			lifecycle.Register(c, knightID, &paladin{Health: 1000, Held: blade{Edge: 3}, Tiles: make([]tile, 20)})
			return nil
		},
	}
}

func (r renamed) smite(p *paladin, c ctx, b blow) error {
	if _, ok := lifecycle.First[clerk](c); !ok && !r.unwatched {
		return errors.New("there is no clerk")
	}
	p.Health, p.Blows, p.Looks = p.Health-b.Damage+r.armour, p.Blows+1, map[string]int{"last": b.Damage}
	p.Tiles[b.Damage%20].Ground, p.Tiles[b.Damage%20].Blood = b.Ground, 9
	p.Held = blade{p.Held.(blade).Edge, p.Blows}
	smitten.Raise(c, blow{Damage: b.Damage + r.louder, Ground: b.Ground, Count: p.Blows})
	lifecycle.Schedule(c, recoup, blow{Damage: 1 + r.mending, Count: p.Blows}, lifecycle.Timer{After: 2 * time.Second})
	throw.Start(c, dice{6 + r.faces, p.Blows})
	return nil
}

// The update that needs code: health is in tenths, and a blow has another shape. Both have gained a field since.

type (
	knightV2 struct {
		Tenths, Mana, Gold, Blows int
		Held                      weapon
		Tiles                     []tileV1
	}
	impact struct {
		Force struct{ Tenths int }
		On    uint8
		Cry   string
		Count int
	}
)

var struckV2 = bus.NewEvent[impact]("knight", "struck")

func toTenths(k knightV1) (knightV2, error) {
	return knightV2{Tenths: 10 * k.HP, Mana: k.Mana, Gold: k.Gold, Held: k.Held, Tiles: k.Tiles}, nil
}

func toImpact(b blowV1) (i impact, _ error) {
	i.Force.Tenths, i.On, i.Cry = 10*b.Dmg, b.Ground, b.Taunt
	return i, nil
}

func converted(migrate func(knightV1) (knightV2, error), convert func(blowV1) (impact, error)) *lifecycle.Game {
	game := firstRelease()
	game.Version, game.Changes = "3", []lifecycle.Change{lifecycle.Converted(struckV2, convert)}
	game.Types[1] = lifecycle.Define[knightV2]("knight", append(banking(func(k *knightV2) *int { return &k.Gold }),
		lifecycle.Migrate(migrate), lifecycle.Raises(struckV2),
		lifecycle.Handle(strikeV1, func(k *knightV2, c ctx, b blowV1) error {
			k.Tenths, k.Blows, k.Tiles[b.Dmg%20].Ground = k.Tenths-10*b.Dmg, k.Blows+1, b.Ground
			i, _ := toImpact(b)
			i.Count = k.Blows
			struckV2.Raise(c, i)
			lifecycle.Schedule(c, mendV1, blowV1{Dmg: 1}, lifecycle.Timer{After: 2 * time.Second})
			rollV1.Start(c, diceV1{6})
			return nil
		}),
		lifecycle.On(mendV1, func(k *knightV2, _ ctx, b blowV1) error { k.Tenths += 10 * b.Dmg; return nil }),
		lifecycle.On(lifecycle.SceneLeft, func(k *knightV2, _ ctx, _ lifecycle.SceneChange) error { k.Mana++; return nil }),
		lifecycle.OnDone(rollV1, func(k *knightV2, _ ctx, n int, err error) error { k.Tenths += 10 * n; return err }),
		lifecycle.Answer(lookV1, func(k *knightV2, _ ctx, _ bus.None) (sightV1, error) { return sightV1{k.Tenths / 10}, nil }),
	)...)
	game.Setup = func(c ctx) error {
		lifecycle.Register(c, knightID, &knightV2{Tenths: 10000, Held: knifeV1{3}, Tiles: make([]tileV1, 20)})
		return nil
	}
	return game
}

// The update that splits the pouch from the knight, and moves the crate to the attic.

type (
	pauper struct {
		HP, Mana, Blows int
		Held            weapon
		Tiles           []tileV1
	}
	pouch struct{ Coins int }
)

// split is that update. Each field is a mistake in its migration.
type split struct {
	tax                 int
	noPouch, noReassign bool
}

func (s split) migrate(slot *lifecycle.Slot) error {
	for _, old := range lifecycle.Take[knightV1](slot, "knight") {
		k := old.State
		lifecycle.Put(slot, "knight", lifecycle.Saved[pauper]{ID: old.ID, State: &pauper{HP: k.HP, Mana: k.Mana, Held: k.Held, Tiles: k.Tiles}})
		if !s.noPouch {
			lifecycle.Put(slot, "pouch", lifecycle.Saved[pouch]{ID: pouchID, State: &pouch{k.Gold - min(k.Gold, s.tax)}})
		}
		if !s.noReassign {
			slot.Reassign(old.ID, pouchID, interest.Topic())
		}
	}
	slot.Move(crateID, "attic")
	return nil
}

func (s split) game() *lifecycle.Game {
	game := firstRelease()
	game.Version, game.Changes = "4", []lifecycle.Change{lifecycle.MigrateSlot("rearrange", s.migrate)}
	game.Scenes = lifecycle.NamedScenes(map[string]func(ctx) error{"cellar": empty, "attic": withCrate})
	game.Types = []lifecycle.Type{
		crates, lifecycle.Define[pouch]("pouch", banking(func(p *pouch) *int { return &p.Coins })...),
		lifecycle.Define[pauper]("knight", append(
			fighting(func(k *pauper) *int { return &k.HP }, func(k *pauper, b blowV1) { k.Tiles[b.Dmg%20].Ground, k.Blows = b.Ground, k.Blows+1 }),
			lifecycle.On(lifecycle.SceneLeft, func(k *pauper, _ ctx, _ lifecycle.SceneChange) error { k.Mana++; return nil }))...),
	}
	game.Setup = func(c ctx) error {
		lifecycle.Register(c, pouchID, &pouch{})
		lifecycle.Register(c, knightID, &pauper{HP: 1000, Held: knifeV1{3}, Tiles: make([]tileV1, 20)})
		return nil
	}
	return game
}
