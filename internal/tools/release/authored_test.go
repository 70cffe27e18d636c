package release

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var chestID = state.IDFor("chest")

type builder = func(*lifecycle.Context) error

func registers[T any](id state.SaveID) builder {
	return func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, id, new(T))
		return nil
	}
}

// house is a game with a hall, an attic, and a sword in the cellar. The builder under "" is its Setup.
func house(builders map[string]builder, changes ...lifecycle.Change) *game {
	empty := func(*lifecycle.Context) error { return nil }
	scenes := map[string]builder{"hall": empty, "attic": empty}
	for name, build := range builders {
		if name != "" {
			scenes[name] = build
		}
	}
	scenes["cellar"] = registers[sword](state.IDFor("sword"))
	types := []lifecycle.Type{lifecycle.Define[hp]("chest"), lifecycle.Define[health]("mimic"), lifecycle.Define[sword]("sword")}
	return &game{Name: "quest", Types: types, Setup: builders[""], Scenes: lifecycle.NamedScenes(scenes), Changes: changes}
}

func migration(do func(*lifecycle.Slot)) lifecycle.Change {
	return lifecycle.MigrateSlot("rearrange", func(slot *lifecycle.Slot) error { do(slot); return nil })
}

func TestTheCheckFollowsEachAuthoredComponent(t *testing.T) {
	type in = map[string]builder
	chest := registers[hp](chestID)
	toAttic := migration(func(s *lifecycle.Slot) { s.Move(chestID, "attic") })
	for name, c := range map[string]struct {
		next *game
		want string // in the one problem, if there is one
	}{
		"unchanged":          {house(in{"hall": chest}), ""},
		"moved":              {house(in{"attic": chest}), `slot.Move(state.MustID("` + chestID.String() + `"), "attic")`},
		"made a global":      {house(in{"": chest}), `is now registered by Setup`},
		"moved and declared": {house(in{"attic": chest}, toAttic), ""},
		"only declared":      {house(in{"hall": chest}, toAttic), `of the scene "attic" is now registered by the scene "hall"`},
		"another SaveID":     {house(in{"hall": registers[hp](state.IDFor("box"))}), `slot.Destroy(state.MustID("` + chestID.String() + `"), "hall")`},
		"destroyed":          {house(nil, migration(func(s *lifecycle.Slot) { s.Destroy(chestID, "hall") })), ""},
		"another type":       {house(in{"hall": registers[health](chestID)}), "is now registered as a mimic"},
		"a builder fails":    {house(in{"hall": func(*lifecycle.Context) error { return errors.New("locked") }}), ""},
		"taken and put": {house(in{"attic": registers[health](chestID)}, migration(func(s *lifecycle.Slot) {
			for _, old := range lifecycle.Take[hp](s, "chest") {
				lifecycle.Put(s, "mimic", lifecycle.Saved[health]{ID: old.ID, Scene: "attic", State: &health{old.State.HP}})
			}
		})), ""},
		"a migration refuses zeros": {house(in{"hall": chest}, migration(func(s *lifecycle.Slot) {
			for _, old := range lifecycle.Take[sword](s, "sword") {
				_ = 1 / old.State.Edge
			}
			s.Move(chestID, "attic")
		})), `is now registered by the scene "hall"`},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "shapes.txt")
			first := house(in{"hall": chest, "attic": func(ctx *lifecycle.Context) error {
				return registers[health](state.SaveID{1, byte(ctx.Rand().Uint64()), byte(ctx.Rand().Uint64())})(ctx)
			}})
			_, err := Record(first, path)
			require.NoError(t, err)
			verdict, err := Check(c.next, path)
			require.NoError(t, err)
			if c.want == "" {
				assert.Empty(t, verdict.Problems)
			} else if assert.Len(t, verdict.Problems, 1) {
				assert.Contains(t, verdict.Problems[0].String(), c.want)
			}
		})
	}
}
