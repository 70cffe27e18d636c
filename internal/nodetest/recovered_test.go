package nodetest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/hazardtest"
	"github.com/reprise/reprise/lifecycle"
)

func TestARecoveredGameIsInASlotWhenOpenReturns(t *testing.T) {
	for _, version := range []string{"1", "2"} {
		dir := t.TempDir()
		quit(startTrail(t, dir, "ab"))
		startTrail(t, dir, "cd").Crash()

		open(t, trailGame(version), reprise.Options{Dir: dir, Offline: true})
		assert.Equal(t, map[string]string{"auto": "abcd"}, trails(t, dir))
	}
}

func TestARecoveryWritesNoSlotWithoutNeedOrUnderAVeto(t *testing.T) {
	g := startTrail(t, t.TempDir(), "ab")
	g.LoadScene("wood")
	g.Crash()
	g.Restart(trailV1)
	assert.Empty(t, gametest.Heard(g, lifecycle.SaveWritten))

	g.LoadScene("title")
	walkOn(g, "c")
	g.Crash()
	g.Restart(trailV1)
	assert.Equal(t, "ab//c", pathOf(g))
	assert.Equal(t, "ab/", trails(t, g.Dir())["auto"])
}

func TestARecoverysSaveWaitsForNoGuestAndLosesNone(t *testing.T) {
	dir := loseGuest(t)
	g := gametest.Start(t, ledger, gametest.Dir(dir))
	gametest.Expect(g, lifecycle.SaveWritten, lifecycle.SlotRequest{Slot: "auto"})
	g.Crash()

	node, _ := withOnlySaves(t, dir, ledger)
	assert.Equal(t, 5, requireBalanced(t, node))
}

func TestASaveHookThatKillsARecoveryDoesNotLockThePlayerOut(t *testing.T) {
	e := newExpedition(t, "HAZARD_SAVE=exit")
	e.enter()
	_, refusal := e.ask(hazardtest.Move.Topic(), "")
	require.Empty(t, refusal)
	e.node.Kill()

	e.launch()
	e.awaitFate(hazardtest.Exit)
	e.node.Wait()
	e.enter()
	assert.Equal(t, 1, e.crew().Moves)
}

func TestNoInputSlipsInBetweenTheAutosaveAndASceneThatVetoes(t *testing.T) {
	g := startTrail(t, t.TempDir(), "ab")
	g.Hold(gametest.SaveWriter)
	gametest.Begin(g, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "title"})
	late := gametest.Begin(g, walk, "c")
	require.False(t, late.Done(), "it would be acknowledged in a game that no slot gets")
	g.Release()
	require.NoError(t, late.Err())
	assert.Equal(t, "ab/c", pathOf(g))
}
