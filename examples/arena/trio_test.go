package main

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/examples/arena/game"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
)

// table is a running host, as a test plays it.
type table struct {
	*testing.T
	host   *processtest.Process
	client *client.Client
}

func sitAt(t *testing.T, host *processtest.Process, dir string) table {
	host.AwaitNode(dir)
	c, err := client.Connect("", client.Options{Name: "test", Locate: func() (string, error) { return reprise.URL(dir) }})
	require.NoError(t, err)
	t.Cleanup(func() { c.Close() })
	return table{t, host, c}
}

func send[P any](t table, command bus.Command[P], payload P) {
	t.Helper()
	require.NoError(t, command.Call(t.Context(), t.client, payload))
}

func ask[A any](t table, query bus.Query[bus.None, A]) A {
	t.Helper()
	answer, err := query.Call(t.Context(), t.client, bus.None{})
	require.NoError(t, err)
	return answer
}

func (t table) awaitGuest() {
	t.host.Await("the guest to join", func() bool { return slices.Contains(ask(t, lifecycle.GetStatus).Processes, "ai") })
}

// awaitFight waits until the bot has killed, and the warlord has given more
// orders and learnt from their outcome.
func (t table) awaitFight() {
	t.awaitGuest()
	kills, before := ask(t, game.Look).Kills, ask(t, game.Recall)
	t.host.Await("a fight", func() bool {
		now := ask(t, game.Recall)
		return ask(t, game.Look).Kills > kills && now.Orders >= before.Orders+3 && !assert.ObjectsAreEqual(before.Merit, now.Merit)
	})
}

// freeze pauses the game, and lets the warlord's last timer lead to its query
// and then its order. Each round trip to the guest lets one of those through.
func (t table) freeze() {
	send(t, lifecycle.Pause, lifecycle.PauseRequest{Paused: true})
	for range 4 {
		_, _ = game.Recall.Call(t.Context(), t.client, bus.None{}) // there may be no guest
	}
}

func (t table) quit(others ...*processtest.Process) {
	require.NoError(t, application.PublishQuit(t.Context(), t.client))
	for _, process := range append(others, t.host) {
		result := process.Wait()
		require.Zero(t, result.Code, result.Stderr)
	}
}

func TestThreeProcessesSaveLoadAndVerify(t *testing.T) {
	arena, dir := build(t), t.TempDir()
	first := sitAt(t, arena.Start(t, "trio", "--dir", dir, "--monsters", "100"), dir)
	first.awaitFight()
	first.freeze()
	send(first, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "saved"})
	sight, warlord := ask(first, game.Look), ask(first, game.Recall)
	first.quit()
	assert.NotRegexp(t, "level=(WARN|ERROR)", first.host.Stderr())
	assert.Empty(t, first.host.Stdout())
	assert.Equal(t, verdict{OK: true, Unverified: []string{}}, verify(t, arena, dir))

	second := sitAt(t, arena.Start(t, "run", "--dir", dir, "--monsters", "100", "--new"), dir)
	second.freeze()
	guest, bot := arena.Start(t, "join", "ai", "--dir", dir), arena.Start(t, "bot", "--dir", dir)
	second.awaitGuest()
	require.Zero(t, ask(second, game.Recall).Orders)
	send(second, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "saved"})
	assert.Equal(t, sight, ask(second, game.Look))
	assert.Equal(t, warlord, ask(second, game.Recall))
	send(second, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "loaded"})
	arena.Succeed(t, "save", "diff", "saved", "loaded", "--dir", dir)

	send(second, lifecycle.Pause, lifecycle.PauseRequest{Paused: false})
	second.awaitFight()
	second.quit(guest, bot)
	assert.Equal(t, verdict{OK: true, Unverified: []string{}}, verify(t, arena, dir))

	t.Run("a bug in the guest is the guest's", func(t *testing.T) {
		bug := edit{"game/warlord.go", "w.Merit[tactic]+change", "w.Merit[tactic]-change"}
		got := verify(t, buildWith(t, runtime.GOARCH, bug), dir).Divergence
		assert.Equal(t, []string{"ai", "warlord"}, []string{got.Process, got.Type})
		assert.Contains(t, got.Field, ".merit")
	})
	t.Run("a bug in the host is not", func(t *testing.T) {
		bug := edit{"game/horde.go", "h.Rallies++", "h.Rallies--"}
		got := verify(t, buildWith(t, runtime.GOARCH, bug), dir).Divergence
		assert.Equal(t, []string{"", "horde", ".Rallies"}, []string{got.Process, got.Type, got.Field})
	})
}

func TestKilledGuestComesBackWithWhatItKnew(t *testing.T) {
	arena, dir := build(t), t.TempDir()
	table := sitAt(t, arena.Start(t, "demo", "--dir", dir, "--monsters", "100"), dir)
	guest := arena.Start(t, "join", "ai", "--dir", dir)
	table.awaitFight()
	table.freeze()
	before := ask(table, game.Recall)
	guest.Kill()

	guest = arena.Start(t, "join", "ai", "--dir", dir)
	guest.AwaitOutput("joined")
	assert.Equal(t, before, ask(table, game.Recall))
	guest.Signal(os.Interrupt)
	assert.Zero(t, guest.Wait().Code)
	table.quit()
	assert.True(t, verify(t, arena, dir).OK)
}
