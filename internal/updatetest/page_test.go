package updatetest_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// This file has the examples of docs/updating.md, as one game.

type Hero struct {
	_      struct{} `reprise:"removed=Mana"`
	Health int      `reprise:"was=HP"`
}

type Payout struct {
	Coins int `json:"coins" reprise:"was=gold"`
}

type playerV1 struct{ Lives string }
type playerV2 struct{ Lives int }
type Player struct{ Lives, Max int }

var player = lifecycle.Define[Player]("player",
	lifecycle.Migrate(func(old playerV1) (playerV2, error) { return playerV2{len(old.Lives)}, nil }),
	lifecycle.Migrate(func(old playerV2) (Player, error) { return Player{old.Lives, 9}, nil }),
)

type sumV1 struct {
	Pennies int `json:"pennies"`
}
type Sum struct {
	Crowns int `json:"crowns"`
	Change int `json:"change"`
}

func toCrowns(old sumV1) (Sum, error) { return Sum{old.Pennies / 10, old.Pennies % 10}, nil }

type shopV1 struct{ Stock, Takings int }
type Shop struct{ Stock int }
type Till struct{ Takings int }

func splitShops(slot *lifecycle.Slot) error {
	for _, old := range lifecycle.Take[shopV1](slot, "shop") {
		till := state.IDFor(old.ID.String() + "/till")
		lifecycle.Put(slot, "shop", lifecycle.Saved[Shop]{ID: old.ID, Scene: old.Scene, Spawned: old.Spawned, State: &Shop{old.State.Stock}})
		lifecycle.Put(slot, "till", lifecycle.Saved[Till]{ID: till, Scene: old.Scene, Spawned: old.Spawned, State: &Till{old.State.Takings}})
		slot.Reassign(old.ID, till, Matured.Topic())
	}
	return nil
}

func moveHero(slot *lifecycle.Slot) error {
	slot.Move(state.IDFor("hero"), "") // from a scene to the globals
	return nil
}

var (
	Deposit = bus.NewCommand[Sum]("bank", "deposit")
	Matured = bus.NewEvent[Payout]("bank", "matured")
)

var changes = []lifecycle.Change{
	// 1.1
	lifecycle.RenamedTopic("bank.due", Matured),
	lifecycle.RenamedScene("room1", "bedroom"),
	// 1.2
	lifecycle.RemovedTask("upload-score"),
	lifecycle.Converted(Deposit, toCrowns),
	// 2.0
	lifecycle.MigrateSlot("split-shops", splitShops),
	lifecycle.MigrateSlot("move-hero", moveHero),
}

var game = &lifecycle.Game{
	Name: "page", Changes: changes, FirstScene: "bedroom",
	Types: []lifecycle.Type{player, lifecycle.Define[Hero]("hero"), lifecycle.Define[Shop]("shop"), lifecycle.Define[Till]("till",
		lifecycle.On(Matured, func(t *Till, _ *lifecycle.Context, p Payout) error { t.Takings += p.Coins; return nil }),
		lifecycle.Handle(Deposit, func(t *Till, _ *lifecycle.Context, s Sum) error { t.Takings += 10*s.Crowns + s.Change; return nil }),
	)},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("hero"), &Hero{})
		lifecycle.Register(ctx, state.IDFor("player"), &Player{})
		return nil
	},
	Scenes: lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{"bedroom": func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("shop"), &Shop{})
		lifecycle.Register(ctx, state.IDFor(state.IDFor("shop").String()+"/till"), &Till{})
		return nil
	}}),
}

func TestEarlierReleasesStillLoad(t *testing.T) { gametest.CheckRelease(t, game, "shapes.txt") }

func TestThePagesExamplesLoadAGameOfTheFirstRelease(t *testing.T) {
	type hero struct{ HP, Mana int }
	due, invest := bus.NewEvent[map[string]int]("bank", "due"), bus.NewCommand[sumV1]("bank", "deposit")
	g := gametest.Start(t, &lifecycle.Game{
		Name: "page", FirstScene: "room1",
		Types: []lifecycle.Type{lifecycle.Define[playerV1]("player"), lifecycle.Define[hero]("hero"), lifecycle.Define[shopV1]("shop", lifecycle.Raises(due),
			lifecycle.Handle(invest, func(_ *shopV1, ctx *lifecycle.Context, s sumV1) error {
				lifecycle.Schedule(ctx, due, map[string]int{"gold": s.Pennies}, lifecycle.Timer{After: time.Second})
				return nil
			}))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("player"), &playerV1{"***"})
			return nil
		},
		Scenes: lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{"room1": func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("hero"), &hero{7, 8})
			lifecycle.Register(ctx, state.IDFor("shop"), &shopV1{4, 100})
			return nil
		}}),
	})
	gametest.Send(g, invest, sumV1{20})
	g.Restart(game)
	gametest.Send(g, invest, sumV1{13})
	g.Advance(time.Second)
	assert.Equal(t, []any{Hero{Health: 7}, Player{3, 9}, Shop{4}, Till{133}},
		[]any{gametest.Only[Hero](g), gametest.Only[Player](g), gametest.Only[Shop](g), gametest.Only[Till](g)})
}

func TestEachExampleOnThePageIsInThisFile(t *testing.T) {
	page, err := os.ReadFile("../../docs/updating.md")
	require.NoError(t, err)
	source, err := os.ReadFile("page_test.go")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?ms)^```go\n(.*?)^```$").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		assert.True(t, strings.Contains(string(source), block[1]), "page_test.go lacks:\n%s", block[1])
	}
}
