package gametest_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

type sulker struct{ Score int }

func (*sulker) Start(*lifecycle.Context) error { return errors.New("not today") }

type hoarder struct{ hidden int } //nolint:unused // the field is the mistake

func TestBrokenGameFailsItsTest(t *testing.T) {
	outside := 0
	var kept *toy
	for name, c := range map[string]struct {
		game *lifecycle.Game
		want string
	}{
		"unsaved field": {gameOf[hoarder](), "hidden"},
		"failed hook":   {gameOf[sulker](), "failed in Start: not today"},
		"panic":         {toyGame(func(*toy, *lifecycle.Context) error { panic("oops") }), "panic: oops"},
		"refusal":       {toyGame(func(*toy, *lifecycle.Context) error { return errors.New("no") }), "toy.act: no"},
		"listener that changes state and refuses": {
			toyGame(func(_ *toy, ctx *lifecycle.Context) error { secret.Raise(ctx, 0); return nil },
				lifecycle.On(secret, func(t *toy, _ *lifecycle.Context, _ int) error { t.Score++; return errors.New("no") })),
			"refused its message after changing toy",
		},
		"query that changes state": {
			toyGame(func(_ *toy, ctx *lifecycle.Context) error { _, err := peek.Ask(ctx, bus.None{}); return err },
				lifecycle.Answer(peek, func(t *toy, _ *lifecycle.Context, _ bus.None) (int, error) { t.Score++; return 0, nil })),
			"the query changed toy",
		},
		"global variable": {
			toyGame(func(t *toy, _ *lifecycle.Context) error { outside++; t.Score = outside; return nil }),
			".Score",
		},
		"transient field that matters": {
			toyGame(func(t *toy, _ *lifecycle.Context) error { t.cache++; t.Score += t.cache; return nil }),
			"depends on state that is not saved",
		},
		"pointer kept between calls": {
			toyGame(func(t *toy, _ *lifecycle.Context) error {
				if kept == nil {
					kept = t
				}
				kept.Score++
				return nil
			}),
			"does not replay",
		},
		"map order": {
			toyGame(func(_ *toy, ctx *lifecycle.Context) error {
				keys := map[int]bool{}
				for i := range 100 {
					keys[i] = true
				}
				for key := range keys {
					scored.Raise(ctx, key)
				}
				return nil
			}),
			"toy.scored",
		},
		"timer that sets itself with no delay": {
			toyGame(func(_ *toy, ctx *lifecycle.Context) error { return again(nil, ctx, 0) }, lifecycle.On(secret, again)),
			"with no time passing, the last being toy.secret",
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, standalone(func(t gametest.TB) {
				g := gametest.Start(t, c.game)
				for range 3 {
					gametest.Send(g, act, bus.None{})
				}
			}), c.want)
		})
	}
}

func again(_ *toy, ctx *lifecycle.Context, _ int) error {
	lifecycle.Schedule(ctx, secret, 0, lifecycle.Timer{})
	return nil
}

func TestWrongExpectationFailsItsTest(t *testing.T) {
	for want, check := range map[string]func(*gametest.Game){
		"raised 2 times\n  1\n  2\nwant it raised 2 times\n  2\n  1": func(g *gametest.Game) { gametest.Expect(g, scored, 2, 1) },
		"want it raised 0 times":                                     func(g *gametest.Game) { gametest.Expect(g, scored) },
		"toy.peek: nothing answers":                                  func(g *gametest.Game) { gametest.Ask(g, peek, bus.None{}) },
		"not open to outsiders":                                      func(g *gametest.Game) { gametest.Publish(g, secret, 1) },
		"no gametest_test.toy with the SaveID":                       func(g *gametest.Game) { gametest.State[toy](g, state.IDFor("nobody")) },
		"a query or view may change nothing":                         func(g *gametest.Game) { g.View(func(ctx *lifecycle.Context) { ctx.Destroy(toyID) }) },
		`no task "double" is held`:                                   func(g *gametest.Game) { g.Fail("double", errors.New("odd")) },
		"time cannot advance by -1ns":                                func(g *gametest.Game) { g.Advance(-1) },
		"time cannot advance by 2562047h":                            func(g *gametest.Game) { g.Advance(1); g.Advance(math.MaxInt64) },
		"cannot advance by -2 ticks":                                 func(g *gametest.Game) { g.Tick(-2) },
		"AsPlayer: the user":                                         func(g *gametest.Game) { g.AsPlayer("") },
		"Restart stays in the same folder":                           func(g *gametest.Game) { g.Restart(toyGame(score), gametest.Dir("elsewhere")) },
		"the game has crashed":                                       func(g *gametest.Game) { g.Crash(); g.Save("late") },
		"save.write: no reply yet":                                   func(g *gametest.Game) { g.Hold(gametest.SaveWriter); g.Save("slow") },
		"toy.act: the game has stopped":                              func(g *gametest.Game) { g.Quit(); gametest.Send(g, act, bus.None{}) },
		"the game stopped at seq":                                    func(g *gametest.Game) { g.Restart(toyGame(score), gametest.Load("missing")) },
	} {
		assert.Contains(t, standalone(func(t gametest.TB) {
			g := gametest.Start(t, toyGame(score))
			gametest.Send(g, act, bus.None{})
			gametest.Send(g, act, bus.None{})
			check(g)
		}), want)
	}
}

func TestEverySessionIsReplayedUnlessItOptsOut(t *testing.T) {
	play := func(options ...gametest.Option) string {
		outside := 0
		return standalone(func(t gametest.TB) {
			g := gametest.Start(t, toyGame(func(t *toy, _ *lifecycle.Context) error { outside++; t.Score = outside; return nil }), options...)
			gametest.Send(g, act, bus.None{})
			g.Restart(toyGame(score))
		})
	}
	assert.Contains(t, play(), "does not replay")
	assert.Empty(t, play(gametest.NoReplay()))
}

// played returns the data folder of a short game.
func played(t *testing.T, game *lifecycle.Game, play func(*gametest.Game)) string {
	g := gametest.Start(t, game)
	play(g)
	g.Quit()
	g.Crash()
	return g.Dir()
}

func TestVerifyLogs(t *testing.T) {
	dir := played(t, toyGame(score), func(g *gametest.Game) { gametest.Send(g, act, bus.None{}) })
	verify := func(game *lifecycle.Game, dir string) string {
		return standalone(func(t gametest.TB) { gametest.VerifyLogs(t, game, dir) })
	}
	assert.Empty(t, verify(toyGame(score), dir))
	assert.Contains(t, verify(toyGame(func(t *toy, ctx *lifecycle.Context) error { t.Score++; return score(t, ctx) }), dir), "diverged")
	assert.Contains(t, verify(toyGame(score), t.TempDir()), "holds no logs")

	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes.rlog"), []byte("not a log"), 0o600))
	assert.Contains(t, verify(toyGame(score), dir), "notes.rlog")
}

type renamed struct {
	Points int
	Owed   lifecycle.Pending
}

type fussy toy

func (*fussy) Restored(*lifecycle.Context) error { return errors.New("too old") }

func TestCheckSaves(t *testing.T) {
	// The toy lives in a scene that the save has visited and left.
	inCellar := func(game *lifecycle.Game) *lifecycle.Game {
		nothing := func(*lifecycle.Context) error { return nil }
		game.Scenes = lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{"hall": nothing, "cellar": game.Setup})
		game.FirstScene, game.Setup = "hall", nil
		return game
	}
	dir := played(t, inCellar(toyGame(score)), func(g *gametest.Game) {
		g.LoadScene("cellar")
		g.LoadScene("hall")
	})
	path := savestore.New(dir).Path("auto")
	before, err := os.ReadFile(path)
	require.NoError(t, err)
	check := func(game *lifecycle.Game, dir string) string {
		return standalone(func(t gametest.TB) { gametest.CheckSaves(t, game, dir) })
	}

	assert.Empty(t, check(inCellar(toyGame(score)), dir))
	assert.Empty(t, check(inCellar(gameOf[renamed](lifecycle.Migrate(func(old toy) (renamed, error) { return renamed{Points: old.Score}, nil }))), dir))
	assert.Contains(t, check(inCellar(gameOf[renamed]()), dir), "Score")
	assert.Contains(t, check(inCellar(gameOf[fussy]()), dir), "too old")
	assert.Contains(t, check(&lifecycle.Game{Name: "toy"}, dir), `no type "toy"`)

	emptied := toyGame(score)
	emptied.Setup = func(*lifecycle.Context) error { return nil }
	assert.Contains(t, check(inCellar(emptied), dir), "does not register it")
	emptied.Scenes = lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{"hall": func(*lifecycle.Context) error { return nil }})
	assert.Contains(t, check(emptied, dir), `scene "cellar"`)

	assert.Contains(t, check(toyGame(score), t.TempDir()), "holds no saves")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, before, after)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "torn.db"), before[:100], 0o600))
	assert.Contains(t, check(inCellar(toyGame(score)), dir), "torn.db")
}
