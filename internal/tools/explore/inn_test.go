package explore_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/tools/explore"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The inn has many commands that do not matter, and bugs that two or three inputs bring out.
type inn struct {
	Gold, Room int
	Chores     [12]int
	Bag        []string
	Worn       string
	Pets       map[string]int
	Locked     bool
}

type bargain struct {
	Ware  string
	Count int
}

func innGame(b bug) *lifecycle.Game {
	trip := func(which bug, due bool) error {
		if b == which && due {
			panic(b)
		}
		return nil
	}
	handlers := []lifecycle.Option{
		innCommand("buy", func(n *inn, _ *lifecycle.Context, o bargain) error {
			if !slices.Contains([]string{"sword", "shield", "rope", "bread"}, o.Ware) {
				return fmt.Errorf("we have no %q, only a sword, a shield, rope and bread", o.Ware)
			} else if o.Count < 1 || o.Count > n.Gold/10 {
				return errors.New("you cannot pay for that")
			}
			n.Gold, n.Bag = n.Gold-10*o.Count, append(n.Bag, o.Ware)
			return nil
		}),
		innCommand("wear", func(n *inn, _ *lifecycle.Context, ware string) error {
			if !slices.Contains(n.Bag, ware) {
				return errors.New("you have none")
			}
			n.Worn = ware
			return nil
		}),
		innCommand("drop", func(n *inn, _ *lifecycle.Context, ware string) error {
			i := slices.Index(n.Bag, ware)
			if i < 0 {
				return errors.New("you have none")
			}
			n.Bag = slices.Delete(n.Bag, i, i+1)
			return trip("drop what is worn", ware == "shield" && n.Worn == ware)
		}),
		innCommand("tame", func(n *inn, _ *lifecycle.Context, name string) error {
			n.Pets[name]++
			return trip("the same three times", n.Pets[name] == 3)
		}),
		innCommand("rent", func(n *inn, _ *lifecycle.Context, room int) error { n.Room = room; return nil }),
		innCommand("knock", func(n *inn, _ *lifecycle.Context, door int) error {
			return trip("a number again", door > 20 && door == n.Room && n.Locked)
		}),
		innCommand("lock", func(n *inn, _ *lifecycle.Context, _ bus.None) error { n.Locked = !n.Locked; return nil }),
		innCommand("travel", func(n *inn, _ *lifecycle.Context, to string) error {
			return trip("a scene's name", to == "cellar" && n.Locked)
		}),
		lifecycle.On(lifecycle.SaveLoaded, func(n *inn, _ *lifecycle.Context, _ lifecycle.SlotRequest) error {
			return trip("a load", slices.Contains(n.Bag, "rope"))
		}),
		lifecycle.On(lifecycle.SceneLeft, func(n *inn, _ *lifecycle.Context, _ lifecycle.SceneChange) error {
			return trip("a scene change", n.Worn == "sword")
		}),
	}
	for i := range 12 {
		handlers = append(handlers, innCommand(fmt.Sprint("chore", i), func(n *inn, _ *lifecycle.Context, effort int) error {
			n.Chores[i], n.Gold = effort, max(n.Gold-1, 0)
			clear(n.Pets) // they wander off
			return nil
		}))
	}
	empty := func(*lifecycle.Context) error { return nil }
	return &lifecycle.Game{
		Types: []lifecycle.Type{lifecycle.Define[inn]("inn", handlers...)},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("inn"), &inn{Gold: 25, Pets: map[string]int{}})
			return nil
		},
		Scenes:     lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{"taproom": empty, "cellar": empty}),
		FirstScene: "taproom",
	}
}

func innCommand[P any](name string, handle func(*inn, *lifecycle.Context, P) error) lifecycle.Option {
	return lifecycle.Handle(bus.NewCommand[P]("inn", name), handle)
}

// The count of tries to a find is the same on any computer, so this holds or fails for good.
func TestShallowBugsAreFoundSoonWithoutAdvice(t *testing.T) {
	const seeds, mostTries = 3, 40_000
	for _, b := range []bug{"drop what is worn", "the same three times", "a number again", "a scene's name", "a load", "a scene change"} {
		for seed := range uint64(seeds) {
			origin, err := explore.NewGame(innGame(b), seed, nil, nil)
			require.NoError(t, err)
			ctx, stop := context.WithCancel(t.Context())
			result, err := explore.Run(ctx, origin, t.TempDir(), explore.Options{Seed: seed, Tries: mostTries, Progress: func(p explore.Progress) {
				if p.Faults > 0 {
					stop()
				}
			}})
			stop()
			require.NoError(t, err)
			require.Len(t, result.Found, 1, "%s, with the seed %d", b, seed)
			require.Contains(t, result.Found[0].What, b)
			require.LessOrEqual(t, result.Found[0].Inputs, 3, "%q", result.Found[0].Play)
			t.Logf("%s: %d tries", b, result.Tried)
		}
	}
}
