package nodetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/lifecycle"
)

// loseGuest returns a folder whose game has 5 entries that its guest has noted, and
// has crashed since. The guest was killed before that.
func loseGuest(t *testing.T) (dir string) {
	dir = t.TempDir()
	binary := buildLedger(t)
	host := binary.StartNode(t, dir)
	guest := binary.Start(t, "join", "auditor", "--dir", dir)
	c := connect(t, dir)
	host.Await("the guest has joined", func() bool { _, err := ledgertest.GetAudit.Call(patient(t), c, bus.None{}); return err == nil })
	add(t, c, 5)
	requireBalanced(t, c)
	guest.Kill()
	require.NoError(t, c.Close())
	host.Kill()
	return dir
}

// withOnlySaves starts a build in another folder that has only the saves of dir, and lets its guest join.
func withOnlySaves(t *testing.T, dir string, game *lifecycle.Game) (*reprise.Node, string) {
	other := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(other, "saves"), os.DirFS(filepath.Join(dir, "saves"))))
	node := open(t, game, reprise.Options{Dir: other})
	guest, err := reprise.Join(game.Guests[0], reprise.GuestOptions{Dir: other, Logger: testLogger(t)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = guest.Close() })
	return node, other
}

func TestASaveWithoutItsGuestHasAllThatTheGuestHasYetToHear(t *testing.T) {
	updated := ledgertest.Game("1.0", ledgertest.Rules{Deadline: ledger.BarrierDeadline})
	updated.Guests[0].Version = "2"
	for name, build := range map[string]*lifecycle.Game{"the same guest": ledger, "an updated guest": updated} {
		t.Run(name, func(t *testing.T) {
			dir := loseGuest(t)
			g := gametest.Start(t, ledger, gametest.Dir(dir), gametest.Lenient())
			add(t, g, 2)
			saving := gametest.Begin(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "first"})
			g.Advance(ledger.BarrierDeadline)
			require.True(t, saving.Done())
			require.NoError(t, saving.Err())
			require.ErrorContains(t, gametest.Try(g, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "back"}), "auditor")
			add(t, g, 3)
			g.Restart(ledger) // no barrier waits for it again
			g.Restart(ledger)
			quit(g)

			node, other := withOnlySaves(t, dir, build)
			assert.Equal(t, 10, requireBalanced(t, node))
			assert.Equal(t, 3, audit(t, node).OnPage)
			call(t, node, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "front"})
			assert.Equal(t, 7, audit(t, node).OnPage)
			call(t, node, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "first"})
			assert.Equal(t, 7, requireBalanced(t, node))
			require.NoError(t, node.Close())
			result := verify(t, build, other)
			assert.True(t, result.OK, result.String())
		})
	}
}

func TestANewGameAfterACrashSavesTheGuestToo(t *testing.T) {
	dir := loseGuest(t)
	g := gametest.Start(t, ledger, gametest.Dir(dir))
	add(t, g, 2)
	g.Crash()
	gametest.Start(t, ledger, gametest.Dir(dir), gametest.NewGame()).Crash()

	node, _ := withOnlySaves(t, dir, ledger)
	assert.Equal(t, 7, requireBalanced(t, node))
}

func TestALostGuestThatReturnsIsWaitedForAgain(t *testing.T) {
	dir := loseGuest(t)
	g := gametest.Start(t, ledger, gametest.Dir(dir), gametest.Lenient())
	gametest.Begin(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "without"})
	g.Advance(ledger.BarrierDeadline)
	add(t, g, 2)
	g.Crash()

	node := open(t, ledger, reprise.Options{Dir: dir})
	join(t, dir)
	assert.Equal(t, 7, requireBalanced(t, node))
	call(t, node, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "back"})
	call(t, node, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "with"})
	assert.Zero(t, node.Status().Failures)
}

func TestALostClientFailsOneSaveAndNoQuit(t *testing.T) {
	for _, savesFirst := range []bool{true, false} {
		g := gametest.Start(t, ledger, gametest.Lenient())
		_, err := send(t, g, "lifecycle.join", `{"process":"sleeper"}`)
		require.NoError(t, err)
		if add(t, g, 2); savesFirst {
			saving := gametest.Begin(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "s"})
			g.Advance(ledger.BarrierDeadline)
			require.ErrorIs(t, saving.Err(), bus.ErrTimeout)
			g.Save("s")
		}
		gametest.Begin(g, lifecycle.Quit, bus.None{})
		if !savesFirst {
			_, err = send(t, g, "lifecycle.join", `{"process":"latecomer"}`)
			require.ErrorContains(t, err, "the game is quitting")
			g.Advance(ledger.BarrierDeadline)
		}
		require.True(t, g.Stopped())
		require.NoError(t, g.Err())
	}
}

func TestAGuestThatJoinsDuringQuitIsToldSo(t *testing.T) {
	dir := t.TempDir()
	node := open(t, ledger, reprise.Options{Dir: dir})
	_, err := send(t, node, "lifecycle.join", `{"process":"sleeper"}`) // which holds the quit up
	require.NoError(t, err)
	require.NoError(t, node.Send(bus.Message{Topic: lifecycle.Quit.Topic()}))

	_, err = reprise.Join(ledger.Guests[0], reprise.GuestOptions{Dir: dir, Logger: testLogger(t)})
	require.ErrorContains(t, err, "the game is quitting")
	call(t, node, lifecycle.Leave, lifecycle.Departure{Name: "sleeper"})
	require.NoError(t, node.Wait())
}
