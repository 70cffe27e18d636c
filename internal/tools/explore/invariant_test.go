package explore_test

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/tools/explore"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// spy is a test that is expected to fail.
type spy struct {
	*testing.T
	failures []string
}

func (s *spy) Failed() bool { return len(s.failures) > 0 }

func (s *spy) Errorf(format string, args ...any) {
	s.failures = append(s.failures, fmt.Sprintf(format, args...))
}

func (s *spy) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

func failuresOf(t *testing.T, test func(gametest.TB)) string {
	s, done := &spy{T: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(s)
	}()
	<-done
	return strings.Join(s.failures, "\n")
}

func neverLit() *lifecycle.Game {
	game := bug("").game()
	game.Invariants["the fire is out"] = func(ctx *lifecycle.Context) error {
		if s, _ := theSmith.Peek(ctx); s.Lit {
			return errors.New("it \x1b burns")
		}
		return nil
	}
	return game
}

func TestABrokenInvariantFailsATest(t *testing.T) {
	failures := failuresOf(t, func(t gametest.TB) {
		g := gametest.Start(t, neverLit(), gametest.Lenient(), gametest.NoReplay())
		g.LoadScene("yard")
		gametest.Send(g, light, bus.None{})
	})
	assert.Regexp(t, `^at seq \d+ \(forge.light\), the invariant "the fire is out" is broken`, failures)
}

func TestANewInvariantNamesTheFirstStepOfAnOldLogThatBreaksIt(t *testing.T) {
	g := gametest.Start(t, bug("").game())
	for range 3 { // each save begins a segment, and those are verified side by side
		for range 300 {
			gametest.Send(g, hum, tune{})
		}
		g.Save("now")
	}
	first := gametest.Begin(g, light, bus.None{}).Reply().Seq
	forgeABar(g, 2000)
	g.Save("now")
	gametest.Send(g, hum, tune{})
	g.Crash()

	require.True(t, verify(t, bug("").game(), g.Dir(), replay.VerifyOptions{}).OK)
	result := verify(t, neverLit(), g.Dir(), replay.VerifyOptions{Deep: true, Workers: 4})
	assert.False(t, result.OK)
	assert.Nil(t, result.Divergence)
	require.NotNil(t, result.Broken)
	assert.Equal(t, first, result.Broken.Input.Seq)
	assert.Contains(t, result.String(), fmt.Sprintf(`the invariant "the fire is out" is first broken at seq %d (app.forge.light from "owner"`, first))
	assert.NotContains(t, result.String(), "\x1b")
}

func TestACheckThatChangesTheGameIsBlamed(t *testing.T) {
	const blame = "its check failed: it may only read, and has changed smith"
	game := bug("meddling check").game()
	play := func(g *gametest.Game) {
		gametest.Send(g, light, bus.None{})
		gametest.Send(g, hum, tune{})
	}
	assert.Contains(t, failuresOf(t, func(t gametest.TB) { play(gametest.Start(t, game)) }), blame)

	old := gametest.Start(t, bug("").game())
	play(old)
	old.Crash()
	found := run(t, game, explore.Options{Seed: 1}).Found
	require.Len(t, found, 1)
	assert.Equal(t, "check", found[0].Kind)
	assert.Contains(t, found[0].What, blame)
	assert.Equal(t, []string{"app.forge.light {}"}, found[0].Play)
	for _, log := range []string{old.Dir(), found[0].Log} {
		assert.Regexp(t, `"the fire is tended" .*app.forge.light.*\s+`+blame, verify(t, game, log, replay.VerifyOptions{}).String())
	}
}

func TestACheckThatEndsTheProcessIsBlamed(t *testing.T) {
	result := command[explore.Result](t, "endless check", 1, "explore", "--dir", t.TempDir(), "--tries", "2000", "--stuck-after", "1s")
	require.Len(t, result.Found, 1)
	find := result.Found[0]
	assert.Contains(t, find.What, `an invariant's own check ends the process: stuck: the check of "the fire is tended" has not returned`)
	assert.Equal(t, []string{"app.forge.light {}"}, find.Play)

	for b, code := range map[bug]int{"": 0, "meddling check": 1, "fatal check": 7} {
		assert.Equal(t, code, b.program(t).Run(t, "replay", "verify", find.Log, "--crash").Code, b)
	}
}

func TestARunningGameChecksNoInvariant(t *testing.T) {
	dir, program := t.TempDir(), bug("overflow").program(t)
	node := program.StartNode(t, dir)
	program.Succeed(t, "send", "--dir", dir, "app.forge.buy", fmt.Sprintf(`{"metal": "tin", "sacks": %d}`, math.MaxInt))
	program.Succeed(t, "send", "--dir", dir, "app.forge.buy", `{"metal": "tin", "sacks": 1}`)
	assert.Zero(t, node.Quit().Code)
	result := command[struct{ Broken struct{ Invariant string } }](t, "overflow", 1, "replay", "verify", dir)
	assert.Equal(t, "nothing is negative", result.Broken.Invariant)
}

func TestATestCanExploreInOneLine(t *testing.T) {
	dir := t.TempDir()
	failures := failuresOf(t, func(t gametest.TB) { gametest.Explore(t, bug("panic").game(), tries, gametest.Dir(dir)) })
	assert.Contains(t, failures, "smith failed in forge.sell: panic")
	assert.Contains(t, failures, "app.forge.smelt {}")
	assert.FileExists(t, filepath.Join(dir, "finds", "0001-panic.rlog"))
	gametest.Explore(t, bug("").game(), 1000, gametest.Dir(dir))
}
