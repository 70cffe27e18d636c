package nodetest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/hazardtest"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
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

func TestARecoverysSaveGoesAheadOfAJobThatWaitsForAGuest(t *testing.T) {
	for _, slot := range []string{"x", "auto"} {
		dir, binary := t.TempDir(), buildLedger(t)
		host, guest := binary.StartNode(t, dir), binary.Start(t, "join", "auditor", "--dir", dir)
		c := connect(t, dir)
		host.Await("the guest has joined", func() bool { _, err := ledgertest.GetAudit.Call(patient(t), c, bus.None{}); return err == nil })
		add(t, c, 5)
		guest.Kill()
		steps := c.Steps(patient(t), client.Now)
		go lifecycle.WriteSave.Call(patient(t), c, lifecycle.SaveRequest{Slot: slot}) //nolint:errcheck // the host dies first
		for step, err := range steps {
			require.NoError(t, err)
			if step.Input().Topic == lifecycle.WriteSave.Topic() {
				break
			}
		}
		host.Kill()

		g := gametest.Start(t, ledger, gametest.Dir(dir), gametest.Lenient())
		gametest.Expect(g, lifecycle.SaveWritten, lifecycle.SlotRequest{Slot: "auto"})
		g.Advance(2 * max(ledger.BarrierDeadline, time.Minute)) // the other save goes on, and gives up on the guest
		assert.Contains(t, gametest.Heard(g, lifecycle.SaveWritten), lifecycle.SlotRequest{Slot: slot})
		assert.Empty(t, gametest.Heard(g, lifecycle.SaveConflict))
		g.Crash()

		node, _ := withOnlySaves(t, dir, ledger)
		assert.Equal(t, 5, requireBalanced(t, node))
	}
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
