package release

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/shape"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type (
	game = lifecycle.Game
	none = struct{}
)

func hero[T any](options ...lifecycle.Option) *game { return named[T]("hero", options...) }

func named[T any](name string, options ...lifecycle.Option) *game {
	return &game{Name: "quest", Types: []lifecycle.Type{lifecycle.Define[T](name, options...)}}
}

func with(g *game, changes ...lifecycle.Change) *game {
	g.Changes = changes
	return g
}

func event[P any](verb string) bus.Event[P] { return bus.NewEvent[P]("farm", verb) }
func raises(topic bus.Declared) *game       { return hero[none](lifecycle.Raises(topic)) }
func payload[P any]() *game                 { return raises(event[P]("ripe")) }

func migrate[Old, New any]() lifecycle.Option {
	return lifecycle.Migrate(func(Old) (now New, _ error) { return now, nil })
}

func converted[Old, New any]() lifecycle.Change {
	return lifecycle.Converted(event[New]("ripe"), func(Old) (now New, _ error) { return now, nil })
}

func takes[T any](name string) lifecycle.Change {
	return lifecycle.MigrateSlot("take-"+name, func(slot *lifecycle.Slot) error {
		_ = lifecycle.Take[T](slot, name)[0] // it panics on an empty slot
		return nil
	})
}

func task[In any](name string) *game {
	t := lifecycle.NewTask(name, func(context.Context, In) (int, error) { return 0, nil })
	return hero[none](lifecycle.OnDone(t, func(*none, *lifecycle.Context, int, error) error { return nil }))
}

func scenes(names ...string) *game {
	builders := map[string]func(*lifecycle.Context) error{}
	for _, name := range names {
		builders[name] = func(*lifecycle.Context) error { return nil }
	}
	return &game{Name: "quest", Scenes: lifecycle.NamedScenes(builders)}
}

func loaded[D any]() lifecycle.Scenes {
	return lifecycle.LoadedScenes(func(context.Context, string) (d D, _ error) { return d, nil }, func(*lifecycle.Context, string, D) error { return nil })
}

type (
	hp     struct{ HP int }
	hpText struct{ HP string }
	health struct{ Health int }
	healed struct {
		Health int `reprise:"was=HP"`
	}
	dropped struct {
		Age int
		_   none `reprise:"removed=HP"`
	}
	one[T any] struct{ V T }

	item  interface{ item() }
	sword struct{ Edge int }
	sack  struct{ Items []item }
	tree  []tree
	node  struct {
		Next *node
		By   map[hp][]map[health]*node
		Tree tree
	}
	knot struct {
		Next *knot
		By   map[hp][]map[healed]*knot
		Tree tree
	}
	physics[T any] struct{ bodies []T }
)

func (sword) item() {}
func (sack) item()  {}

func (p *physics[T]) MarshalState() ([]T, error)      { return p.bodies, nil }
func (p *physics[T]) UnmarshalState(bodies []T) error { p.bodies = bodies; return nil }

func items(cases map[string]item) *game {
	g := hero[sack]()
	g.Cases = []state.Cases{state.CasesOf(cases)}
	return g
}

// update is a line of releases. Each passes the check but the last, whose problems have all of want.
type update struct {
	releases []*game
	want     []string
}

func passes(releases ...*game) update        { return update{releases, nil} }
func (u update) fails(want ...string) update { return update{u.releases, want} }

func (u update) run(t *testing.T, describe func(*game) (shape.Release, error)) {
	t.Helper()
	var file shape.Release
	for i, g := range u.releases {
		build, err := describe(g)
		require.NoError(t, err)
		if i > 0 {
			problems := fmt.Sprint(shape.Check(file, build).Problems)
			if i == len(u.releases)-1 && u.want != nil {
				for _, want := range u.want {
					assert.Contains(t, problems, want)
				}
				return
			}
			require.Equal(t, "[]", problems, "release %d", i+1)
		}
		file, err = shape.Read(build.Text())
		require.NoError(t, err, build.Text())
		require.Equal(t, build.Text(), file.Text())
		again, err := describe(g)
		require.NoError(t, err)
		require.Equal(t, shape.Verdict{Problems: []shape.Problem{}, Recorded: true}, shape.Check(file, again), "release %d:\n%s\n%s", i+1, file.Text(), again.Text())
	}
}

func TestChangesOfState(t *testing.T) {
	type tuple struct {
		_    none `cbor:",toarray"`
		X, Y int
	}
	type swapped struct {
		_    none `cbor:",toarray"`
		Y, X int
	}
	type tagged struct {
		Health int `json:"health" reprise:"was=Life"`
	}
	type Base struct{ HP int }
	both := map[string]item{"sword": sword{}, "sack": sack{}}
	renamedCase := map[string]item{"blade": sword{}, "sack": sack{}}
	for name, u := range map[string]update{
		"a field is added":      passes(hero[hp](), hero[struct{ HP, Mana int }]()),
		"a field is renamed":    passes(hero[hp](), hero[health]()).fails(`type "hero", v1 .HP`, "Health int `reprise:\"was=HP\"`"),
		"it has a tag":          passes(hero[hp](), hero[tagged]()).fails("Health int `json:\"health\" reprise:\"was=Life,was=HP\"`"),
		"the likelier of two":   passes(hero[health](), hero[struct{ Armor, MaxHealth int }]()).fails("MaxHealth int `reprise:\"was=Health\"`"),
		"the tag is dropped":    passes(hero[hp](), hero[healed](), hero[healed](), hero[health]()).fails("Health int `reprise:\"was=HP\"`"),
		"its name is reused":    passes(hero[hp](), hero[healed](), hero[struct{ HP, Health int }]()).fails("would be read into HP"),
		"a field is removed":    passes(hero[hp](), hero[none]()).fails("_ struct{} `reprise:\"removed=HP\"`"),
		"with its former name":  passes(hero[healed](), hero[none]()).fails("removed=Health,removed=HP"),
		"the removal goes":      passes(hero[hp](), hero[dropped](), hero[struct{ Age int }]()).fails("removed=HP"),
		"the field comes back":  passes(hero[hp](), hero[dropped](), hero[hp]()).fails("was removed"),
		"deep in a map":         passes(hero[one[map[string][]*hp]](), hero[one[map[string][]*health]]()).fails(".V[][].HP", "was=HP"),
		"in a key":              passes(hero[one[map[hp]bool]](), hero[one[map[health]bool]]()).fails(".V[key].HP"),
		"in a wrapper":          passes(hero[one[physics[hp]]](), hero[one[[]hp]](), hero[one[physics[health]]]()).fails(".V[].HP"),
		"recursive types":       passes(hero[one[node]](), hero[one[knot]]()),
		"into an embedding":     passes(hero[hp](), hero[struct{ Base }](), hero[struct{ *Base }]()),
		"wider numbers":         passes(hero[one[uint8]](), hero[one[int16]](), hero[one[float32]](), hero[one[*float64]]()),
		"a narrower number":     passes(hero[one[int]](), hero[one[int32]]()).fails("was int64, and is now int32", "type oldHeroV1 struct {", "V int64", "lifecycle.Migrate(func(old oldHeroV1)"),
		"no sign":               passes(hero[one[int8]](), hero[one[uint64]]()).fails("was int8"),
		"an inexact float":      passes(hero[one[int]](), hero[one[float64]]()).fails("was int64"),
		"another unit":          passes(hero[one[int]](), hero[one[time.Duration]]()).fails("is now duration"),
		"no longer a pointer":   passes(hero[one[*hp]](), hero[one[hp]]()).fails("was *struct"),
		"a longer array":        passes(hero[one[[2]int]](), hero[one[[3]int]](), hero[one[[]int]]()),
		"a shorter array":       passes(hero[one[[3]int]](), hero[one[[2]int]]()).fails("was [3]int64, and is now [2]int64"),
		"a tuple is reordered":  passes(hero[tuple](), hero[swapped]()).fails("back in their order"),
		"a migration":           passes(hero[hp](), hero[hpText](migrate[hp, hpText]())),
		"it takes another type": passes(hero[hp](), hero[none](migrate[hpText, none]())).fails("lifecycle.Migrate number 1", "HP int64"),
		"it is dropped":         passes(hero[hp](), hero[hpText](migrate[hp, hpText]()), hero[hpText]()).fails("version 2", "lifecycle.Migrate"),
		"a case is renamed":     passes(items(both), items(renamedCase)).fails(`lifecycle.RenamedCase[item]("sword", "blade")`),
		"that is dropped": passes(items(both), with(items(renamedCase), lifecycle.RenamedCase[item]("sword", "blade")), items(renamedCase)).
			fails(`lifecycle.RenamedCase[item]("sword", "blade")`),
		"a case is removed":        passes(items(map[string]item{"sack": sack{}}), items(both), items(map[string]item{"sack": sack{}})).fails("list it in Cases again"),
		"into the profile":         passes(hero[hp](), hero[hp](lifecycle.Profile())).fails("take lifecycle.Profile() out"),
		"out of the profile":       passes(hero[hp](lifecycle.Profile()), hero[hp]()).fails("keep lifecycle.Profile()"),
		"no longer saved":          passes(hero[hp](lifecycle.Unsaved()), hero[hp](), hero[hp](lifecycle.Unsaved())).fails("saved nowhere"),
		"a task's input":           passes(task[hp]("dig"), task[health]("dig")).fails(`task "dig", input .HP`),
		"remembered data":          passes(&game{Scenes: loaded[hp]().Remembered()}, &game{Scenes: loaded[health]().Remembered()}).fails("was=HP"),
		"it is not any more":       passes(&game{Scenes: loaded[hp]().Remembered()}, &game{Scenes: loaded[hp]()}).fails("Remembered()"),
		"a slot's migration":       passes(hero[hp](), with(hero[hpText](), takes[hp]("hero")), with(hero[hpText](), takes[hp]("hero"))),
		"it takes wrongly":         passes(hero[hp](), with(hero[none](), takes[hpText]("hero"))).fails("lifecycle.Take"),
		"it is changed later":      passes(hero[hp](), with(hero[none](), takes[hp]("hero")), with(hero[none](), takes[health]("hero"))).fails("was=HP"),
		"it goes":                  passes(hero[hp](), with(hero[none](), takes[hp]("hero")), hero[none]()).fails(`migration "1"`, "lifecycle.MigrateSlot"),
		"it ran long ago":          passes(with(hero[hp](), takes[hp]("hero")), with(hero[hpText](), takes[hp]("hero"))).fails("lifecycle.Migrate("),
		"it takes a later version": passes(with(hero[hp](), takes[hp]("hero")), with(hero[hpText](migrate[hp, hpText]()), takes[hpText]("hero"))),
		"a split needs one":        passes(hero[hp](), hero[none]()).fails("lifecycle.MigrateSlot"),
		"and so does a merge":      passes(hero[hp](), with(named[none]("purse"), takes[hp]("hero")), named[none]("purse")).fails("lifecycle.MigrateSlot"),
		"it takes a type that goes": passes(hero[hp](), with(named[none]("purse"), takes[hpText]("hero"), lifecycle.RemovedType("hero"))).
			fails("lifecycle.Take"),
	} {
		t.Run(name, func(t *testing.T) { u.run(t, machine.Stored) })
	}
}

func TestChangesOfNames(t *testing.T) {
	guest := func(g *game) *game { return &game{Name: "quest", Guests: []*game{g}} }
	module := func(name string) *game {
		return &game{Modules: []lifecycle.Module{{Name: name, Changes: []lifecycle.Change{takes[hp]("x")}}}}
	}
	grown := event[hp]("grown")
	for name, u := range map[string]update{
		"the game":            passes(&game{Name: "quest"}, &game{Name: "saga"}).fails(`Name: "quest"`),
		"a type":              passes(hero[hp](), named[hp]("player")).fails(`lifecycle.Renamed("hero")`, `lifecycle.RemovedType("hero")`),
		"Renamed is dropped":  passes(hero[hp](), named[hp]("player", lifecycle.Renamed("hero")), named[hp]("player")).fails(`lifecycle.Renamed("hero")`),
		"and renamed again":   passes(hero[hp](), named[hp]("b", lifecycle.Renamed("hero")), named[hp]("c", lifecycle.Renamed("b"))).fails(`"c":`, `lifecycle.Renamed("hero")`),
		"a removed name back": passes(hero[hp](), with(&game{Name: "quest"}, lifecycle.RemovedType("hero")), hero[hp]()).fails("choose another name"),
		"a topic":             passes(payload[hp](), raises(grown)).fails(`lifecycle.RenamedTopic("farm.ripe", bus.NewEvent[hp]("farm", "grown"))`),
		"that is dropped":     passes(payload[hp](), with(raises(grown), lifecycle.RenamedTopic("farm.ripe", grown)), raises(grown)).fails(`lifecycle.RenamedTopic("farm.ripe"`),
		"a topic goes":        passes(payload[hp](), hero[none]()).fails(`lifecycle.RemovedTopic("farm.ripe")`),
		"a topic's kind":      passes(payload[hp](), raises(bus.NewCommand[hp]("farm", "ripe"))).fails("kind command"),
		"a signal":            passes(raises(bus.NewSignal("farm", "open")), raises(bus.NewSignal("farm", "opened"))).fails(`RenamedTopic("farm.open", bus.NewSignal("farm", "opened"))`),
		"a task":              passes(task[hp]("dig"), task[hp]("mine")).fails(`lifecycle.RenamedTask("dig", "mine")`),
		"a scene":             passes(scenes("cave", "town"), scenes("attic", "cavern", "town")).fails(`lifecycle.RenamedScene("cave", "cavern")`),
		"a chain of them": passes(scenes("a"), with(scenes("b"), lifecycle.RenamedScene("a", "b")),
			with(scenes("c"), lifecycle.RenamedScene("a", "b"), lifecycle.RenamedScene("b", "c")), with(scenes("c"), lifecycle.RenamedScene("a", "c"), lifecycle.RenamedScene("b", "c"))),
		"scenes from files":  passes(scenes("cave"), &game{Name: "quest", Scenes: loaded[hp]()}, scenes("town")).fails(`"cave"`),
		"in a guest":         passes(guest(hero[hp]()), guest(hero[health]())).fails(`guest "quest", type "hero"`),
		"a guest goes":       passes(guest(hero[hp]()), &game{Name: "quest"}).fails("no such guest"),
		"a module's name":    passes(module("farm"), module("ranch")).fails(`migration "farm/1"`),
		"names need quoting": passes(scenes(`a "b": c`, "#d", "$e", "end", "like", "ü/1"), scenes("#d")).fails(`RemovedScene("a \"b\": c")`),
	} {
		t.Run(name, func(t *testing.T) { u.run(t, machine.Stored) })
	}
}

func TestChangesOfPayloads(t *testing.T) {
	type demanding struct {
		HP int
		By string `reprise:"required"`
	}
	type lower struct {
		HP int `json:"hp"`
	}

	for name, u := range map[string]update{
		"a member is added":   passes(payload[hp](), payload[struct{ HP, Mana int }]()),
		"another letter case": passes(payload[hp](), payload[lower]()),
		"a member is renamed": passes(payload[hp](), payload[health]()).fails("was=HP", "lifecycle.Converted("),
		"with a tag":          passes(payload[hp](), payload[healed](), payload[health]()).fails("was=HP"),
		"a member is removed": passes(payload[hp](), payload[dropped](), payload[struct{ Age int }]()).fails("removed=HP"),
		"a required member":   passes(payload[hp](), payload[demanding]()).fails(".By is required"),
		"which is converted":  passes(payload[hp](), with(payload[demanding](), converted[hp, demanding]())),
		"an old one is required": passes(payload[struct {
			HP int
			By string
		}](), payload[demanding]()).fails(".By is required", "lifecycle.Converted("),
		"and converted": passes(payload[struct {
			HP int
			By string
		}](), with(payload[demanding](), converted[struct {
			HP int
			By string
		}, demanding]())),
		"a longer array":       passes(payload[one[[2]int]](), payload[one[[3]int]]()).fails("[2]int64"),
		"another type":         passes(payload[hp](), payload[hpText]()).fails(`lifecycle.Converted(bus.NewEvent[hpText]("farm", "ripe"), func(old oldFarmRipe) (hpText, error)`),
		"a conversion goes":    passes(payload[hp](), with(payload[hpText](), converted[hp, hpText]()), payload[hpText]()).fails("lifecycle.Converted("),
		"it takes too little":  passes(payload[hp](), with(payload[hpText](), converted[struct{ HP int8 }, hpText]())).fails("is now int8"),
		"it would never run":   passes(payload[hp](), with(payload[struct{ HP float64 }](), converted[hp, struct{ HP float64 }]())).fails("never converted"),
		"a tag would hide it":  passes(payload[hp](), with(payload[healed](), converted[hp, healed]())).fails("never converted"),
		"a later shape does":   passes(payload[hp](), with(payload[health](), converted[hp, health]()), with(payload[struct{ HP, Health int }](), converted[hp, struct{ HP, Health int }]())).fails("never converted"),
		"a chain":              passes(payload[hp](), with(payload[hpText](), converted[hp, hpText]()), with(payload[health](), converted[hp, hpText](), converted[hpText, health]())),
		"an answer is changed": passes(raises(bus.NewQuery[bus.None, hp]("farm", "get")), raises(bus.NewQuery[bus.None, health]("farm", "get"))).fails("answer .HP"),
	} {
		t.Run(name, func(t *testing.T) { u.run(t, machine.Stored) })
	}
}

func TestTheFileHasNoGoNames(t *testing.T) {
	type point struct{ Y, X int }
	type before struct {
		At, To point
		Next   *before
	}
	type vec struct{ X, Y int64 }
	type after struct {
		Next   *after
		To, At vec
	}
	for _, g := range []*game{hero[one[before]](), hero[one[after]]()} {
		build, err := describe(g)
		require.NoError(t, err)
		_, text, _ := strings.Cut(build.Text(), "shapes 1\n")
		assert.Equal(t, `
game quest

type hero
  v1: struct
    V: struct
      At: struct
        X: int64
        Y: int64
      Next: *like .V
      To: like .V.At

end
`, text)
	}
}

func TestRecordingIsRefusedWhileTheCheckFails(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "shapes.txt")
	_, err := Check(hero[hp](), path)
	require.ErrorIs(t, err, os.ErrNotExist)
	_, err = Record(hero[hp](), path)
	require.NoError(t, err)
	first, err := os.ReadFile(path)
	require.NoError(t, err)

	verdict, err := Record(hero[health](), path)
	require.NoError(t, err)
	assert.Len(t, verdict.Problems, 1)
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, first, kept)

	for _, step := range []struct {
		do       func(*game, string) (shape.Verdict, error)
		recorded bool
	}{{Check, false}, {Record, true}, {Check, true}} {
		verdict, err = step.do(hero[healed](), path)
		require.NoError(t, err)
		assert.Equal(t, shape.Verdict{Problems: []shape.Problem{}, Recorded: step.recorded}, verdict)
	}
}

func TestTheFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	build, err := describe(hero[one[node]]())
	require.NoError(t, err)
	crlf, wide := strings.ReplaceAll(build.Text(), "\n", "\r\n"), "\xff\xfe"
	for _, letter := range crlf {
		wide += string(letter) + "\x00"
	}
	for _, text := range []string{crlf, "\ufeff" + crlf, wide, strings.ReplaceAll(build.Text(), "  ", "\t"), strings.TrimSpace(build.Text())} {
		path := filepath.Join(t.TempDir(), "shapes.txt")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		verdict, err := Check(hero[one[node]](), path)
		require.NoError(t, err)
		assert.True(t, verdict.Recorded)
	}
}

func TestABrokenFileNeverPassesOrPanics(t *testing.T) {
	g := with(hero[one[node]](lifecycle.Raises(event[healed]("ripe"))), lifecycle.RemovedType("old"))
	build, err := describe(g)
	require.NoError(t, err)
	text := strings.TrimSpace(build.Text())
	for n := range len(text) {
		_, err := shape.Read(text[:n])
		require.Error(t, err, text[:n])
		if file, err := shape.Read(text[:n] + text[n+1:]); err == nil {
			shape.Check(file, build)
		}
	}
	path := filepath.Join(t.TempDir(), "shapes.txt")
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(text, "type hero", "<<<<<<< HEAD\ntype hero", 1)), 0o600))
	_, err = Record(g, path)
	assert.ErrorIs(t, err, state.ErrDamaged)
	assert.ErrorContains(t, err, "line 7")
}

func TestTheOldShapeIsPrintedWhole(t *testing.T) {
	type bag[T any] struct {
		Count T `json:"count"`
		Best  sword
		Next  *bag[T]
	}
	before, err := machine.Stored(hero[struct{ Bags map[string]bag[int] }]())
	require.NoError(t, err)
	type player struct{ Bags map[string]bag[string] }
	after, err := machine.Stored(hero[player]())
	require.NoError(t, err)
	assert.Equal(t, `[type "hero", v1 .Bags[].count was int64, and is now string
  keep the old shape, and add a migration to the Define of "hero":
      type oldHeroV1 struct {
          Bags map[string]oldHeroV1Part1
      }
      type oldHeroV1Part1 struct {
          Best  sword
          Next  *oldHeroV1Part1
          Count int64 `+"`json:\"count\"`"+`
      }
      lifecycle.Migrate(func(old oldHeroV1) (player, error) { ... }),]`, fmt.Sprint(shape.Check(before, after).Problems))
}
