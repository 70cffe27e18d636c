package savecmd_test

import (
	"math/big"
	"math/rand/v2"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type (
	gear  interface{ gear() }
	blade struct{ Edge uint8 }
	wand  struct{ Charges int }
	link  struct {
		Weight int
		Next   *link
	}
	knight struct {
		Health int
		Speed  float32
		Title  string `cbor:",omitempty"`
		Born   time.Time
		Friend state.SaveID
		Bag    []gear
		Slots  [2]bool
		Scores map[string]int
		Tiles  []struct{ Height int8 }
		Chain  *link
		Odd    odd
	}
	odd struct {
		Bytes   []byte
		Sum     [4]byte
		Big     *big.Int
		Dice    rand.PCG
		Home    netip.Addr
		Local   time.Time
		ByPlace map[struct{ X, Y int }]**int
		Nested  [][]uint16
		Pair    struct {
			_ struct{} `cbor:",toarray"`
			A int
			B string
		}
		Seventh int `cbor:"7,keyasint"`
	}
	pet      struct{ Hunger int }
	settings struct{ Volume int }
)

func (blade) gear() {}
func (wand) gear()  {}

// realm is a game. Its mod has a type, and a case of the game's own interface.
func realm(mod bool) *lifecycle.Game {
	game := &lifecycle.Game{
		Name:  "realm",
		Cases: []state.Cases{state.CasesOf(map[string]gear{"blade": blade{}})},
		Types: []lifecycle.Type{lifecycle.Define[knight]("knight"), lifecycle.Define[settings]("settings", lifecycle.Profile())},
	}
	game.Setup = func(ctx *lifecycle.Context) error {
		k := &knight{Health: 7, Speed: 1.5, Born: time.Unix(1e9, 0).UTC(), Bag: []gear{blade{3}}, Scores: map[string]int{"a": 1}}
		k.Tiles = make([]struct{ Height int8 }, 100)
		k.Odd = odd{
			Bytes: make([]byte, 300), Big: new(big.Int).Lsh(big.NewInt(1), 80), Home: netip.IPv6Loopback(), Local: time.Unix(0, 0).In(time.FixedZone("CET", 3600)),
			ByPlace: map[struct{ X, Y int }]**int{{1, 2}: new(new(3)), {}: new(*int)}, Nested: [][]uint16{make([]uint16, 40), nil, {1}},
		}
		for i := range 2000 {
			k.Chain = &link{i, k.Chain}
		}
		lifecycle.Register(ctx, state.MustID("10000000-0000-4000-8000-000000000000"), k)
		lifecycle.Register(ctx, state.IDFor("settings"), &settings{})
		if mod {
			lifecycle.Register(ctx, state.IDFor("mage"), &knight{Bag: []gear{wand{}}})
			lifecycle.Register(ctx, state.IDFor("pet"), &pet{4})
		}
		return nil
	}
	if mod {
		game.Modules = []lifecycle.Module{{
			Name: "mod", Types: []lifecycle.Type{lifecycle.Define[pet]("pet")}, Cases: []state.Cases{state.CasesOf(map[string]gear{"wand": wand{}})},
		}}
	}
	return game
}

func playRealm(t *testing.T, mod bool) *gametest.Game {
	t.Chdir(t.TempDir())
	g := gametest.Start(t, realm(mod), gametest.Dir("data"), gametest.NoReplay())
	g.Save("one")
	return g
}

func importEdited(t *testing.T, status int, exported, old, edited string, flags ...string) string {
	t.Helper()
	require.Contains(t, exported, old)
	require.NoError(t, os.WriteFile("edited.json", []byte(strings.Replace(exported, old, edited, 1)), 0o600))
	return save(t, status, "import edited.json --slot edited --force", flags...)
}

func TestImportRefusesWhatWouldNotLoad(t *testing.T) {
	g := playRealm(t, false)
	exported := save(t, 0, "export one")
	assert.NotContains(t, exported, `"misfits"`)
	for _, c := range [][3]string{
		{`"Health":7`, `"Helath":7`, `(knight): . has no field "Helath": did you mean "Health"?`},
		{`"Health":7`, `"Mana":7`, `has no field "Mana": it has Bag, Born`},
		{`"Health":7`, `"Health":"7"`, `.Health is "7": want a whole number`},
		{`"Health":7`, `"Health":7.5`, `want a whole number`},
		{`"Speed":1.5`, `"Speed":1e40`, `a float32`},
		{`{"blade":`, `{"blaed":`, `.Bag[0] has no case "blaed": did you mean "blade"?`},
		{`"Edge":3`, `"Edge":256`, `.Bag[0].blade.Edge is 256: want a whole number from 0 to 255`},
		{`[false,false]`, `[false,false,true]`, `at most 2 items`},
		{`"a":1`, `"a":[1]`, `.Scores.a is [1]`},
		{`"2001-09-09T`, `"2001-19-09T`, `want a time`},
		{`{"Height":0}`, `{"height":0}`, `.Tiles[0] has no field "height": did you mean "Height"?`},
		{`"Weight":0`, `"Wieght":0`, `did you mean "Weight"?`},
		{`"Seed":`, `"Sead":`, `did you mean "Seed"?`},
	} {
		out := importEdited(t, 2, exported, c[0], c[1])
		assert.Contains(t, out, c[2])
		assert.Regexp(t, `edited.json:\d+:1: record`, out)
		assert.NoFileExists(t, "data/saves/edited.db")
	}
	importEdited(t, 0, exported, `"Health":7`, `"Helath":7`, "--unchecked")

	assert.NotContains(t, importEdited(t, 0, exported, `"Health":7`, `"Health":9,"Title":"Sir"`), "not checked")
	assert.Equal(t, read(t, "one").Shapes, read(t, "edited").Shapes)
	g.Load("edited")
	assert.Equal(t, "Sir", gametest.Only[knight](g).Title)
}

func TestSetGoesByTheShape(t *testing.T) {
	g := playRealm(t, false)
	set := func(status int, field, value string, flags ...string) string {
		return save(t, status, "set one --type knight --field "+field+" --value "+value, flags...)
	}
	assert.Contains(t, set(2, ".Helth", "1"), `did you mean "Health"?`)
	assert.Contains(t, set(2, ".Bga[0].blade.Edge", "1"), `did you mean "Bag"?`)
	assert.Contains(t, set(2, ".Bag[0]", `{"blad":{}}`), `did you mean "blade"?`)
	assert.Contains(t, set(2, ".Tiles[50].Height", "200"), `from -128 to 127`)
	assert.Contains(t, set(2, ".Friend", "3"), `want a SaveID`)
	set(0, ".Title", `"Sir"`)
	set(0, ".Scores.b", "2")
	set(0, ".Speed", "2")
	g.Load("one")
	assert.Equal(t, map[string]int{"a": 1, "b": 2}, gametest.Only[knight](g).Scores)

	set(0, ".Helth", "1", "--force")
	set(0, ".Health", "2")
	assert.Contains(t, save(t, 2, "set data/profile.db --type settings --field .Volme --value 1"), `did you mean "Volume"?`)
}

func TestShapesOutliveTheBuildThatHadTheirTypes(t *testing.T) {
	g := playRealm(t, true)
	g.Restart(realm(false), gametest.NoReplay())
	g.Save("two")
	g.Crash()
	g.Restart(realm(false), gametest.NoReplay())
	require.NoError(t, os.Remove("data/saves/one.db"))
	g.Save("three")

	exported := save(t, 0, "export three")
	assert.Contains(t, importEdited(t, 2, exported, `"Hunger":4`, `"Hungr":4`), `did you mean "Hunger"?`)
	require.Contains(t, exported, `{"wand":`, "a case that this build lacks does not stop an import")
	importEdited(t, 0, exported, `"Hunger":4`, `"Hunger":5`)
}

func TestASlotWithNoShapesSaysWhatWasNotChecked(t *testing.T) {
	setUp(t)
	require.NoError(t, os.WriteFile("old.json", []byte(save(t, 0, "export auto")), 0o600))
	assert.Contains(t, save(t, 0, "import old.json --slot a"), "not checked, since the slot has no shape for them: box, hero")
	assert.Contains(t, save(t, 0, "import old.json --slot b --json"), `"unchecked":["box","hero"]`)
}
