package nodetest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

func join(t *testing.T, dir string) *reprise.Guest {
	t.Helper()
	guest, err := reprise.Join(ledger.Guests[0], reprise.GuestOptions{Dir: dir, Logger: testLogger(t)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = guest.Close() })
	return guest
}

func audit(t *testing.T, game bus.Caller) ledgertest.Audit {
	t.Helper()
	a, err := ledgertest.GetAudit.Call(patient(t), game, bus.None{})
	require.NoError(t, err)
	return a
}

// requireBalanced waits until the guest has noted every entry, and checks that each was counted once.
func requireBalanced(t *testing.T, game bus.Caller) (entries int) {
	t.Helper()
	var b ledgertest.Book
	eventually(t, "the guest has noted every entry", func() bool { b = book(t, game); return b.Noted >= b.Entries || b.Faults > 0 })
	a := audit(t, game)
	require.Equal(t, [4]int{b.Entries, b.Entries, 0, 0}, [4]int{b.Noted, a.Seen, b.Faults, a.Faults})
	return b.Entries
}

func TestAGuestHasHandlersTimersTasksAndScenes(t *testing.T) {
	dir := t.TempDir()
	node := open(t, ledger, reprise.Options{Dir: dir})
	guest := join(t, dir)
	add(t, node, 3)
	call(t, node, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "back"})
	add(t, node, 4)
	assert.Equal(t, 4, audit(t, node).OnPage)
	call(t, node, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "front"})
	assert.Equal(t, 3, audit(t, node).OnPage)

	call(t, node, ledgertest.Check, bus.None{})
	eventually(t, "its query, task and timer are back", func() bool {
		a := audit(t, node)
		return a.Checked == 7 && a.Chores == 1 && a.Beats > 2
	})
	assert.Equal(t, 7, requireBalanced(t, node))
	var scenes []string
	require.NoError(t, guest.View(func(ctx *lifecycle.Context) { scenes = ctx.Scenes() }))
	assert.Equal(t, []string{"front"}, scenes)
	require.NoError(t, node.Close())
	require.NoError(t, guest.Wait())

	result := verify(t, ledger, dir)
	assert.True(t, result.OK, result.String())
	assert.Empty(t, result.Unverified)

	assert.True(t, verify(t, ledgertest.Game("2.0", ledgertest.Rules{}), dir).OK, "another version alone is no divergence")

	hostAlone := *ledger
	hostAlone.Guests = nil
	assert.Equal(t, []string{"auditor"}, verify(t, &hostAlone, dir).Unverified)

	d := verify(t, ledgertest.Game("1.0", ledgertest.Rules{AuditsEven: true}), dir).Divergence
	require.NotNil(t, d)
	assert.Equal(t, "auditor", d.Process)
	assert.Equal(t, ".Faults", d.State().Field)

	d = verify(t, ledgertest.Game("1.0", ledgertest.Rules{NotesEven: true}), dir).Divergence
	require.NotNil(t, d)
	assert.Equal(t, "auditor", d.Process)
	assert.Equal(t, []string{"1", "2"}, []string{string(d.Recorded.Data), string(d.Replayed.Data)})
}

func TestASaveAmidMessagesInFlightHasEachOnce(t *testing.T) {
	dir := t.TempDir()
	node := open(t, ledger, reprise.Options{Dir: dir})
	join(t, dir)
	c := connect(t, dir)
	inFlight := 0
	for range 5 {
		last := book(t, c).Last["test"]
		for n := range 600 {
			require.NoError(t, client.Send(c, ledgertest.Add, ledgertest.Entry{By: "test", N: last + n + 1}))
			if n == 300 {
				require.NoError(t, client.Send(c, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "amid"}))
			}
		}
		call(t, c, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "amid"})
		assert.Equal(t, last+301, requireBalanced(t, c))

		slot, err := savestore.New(dir).Read("amid")
		require.NoError(t, err)
		for _, r := range slot.Records {
			var saved ledgertest.Book
			if r.Type == "book" && assert.NoError(t, state.Decode(r.State, &saved)) {
				inFlight += saved.Entries - saved.Noted
			}
		}
	}
	assert.Positive(t, inFlight, "no save caught a message in flight")
	require.NoError(t, node.Close())
	verifyAll(t, dir)
}

func TestAGuestsStateOutlivesItAndTheHost(t *testing.T) {
	dir := t.TempDir()
	node := open(t, ledger, reprise.Options{Dir: dir})
	guest := join(t, dir)
	add(t, node, 2)
	require.NoError(t, guest.Close())
	assert.Empty(t, node.Status().Processes)
	_, err := ledgertest.GetAudit.Call(patient(t), node, bus.None{})
	require.ErrorIs(t, err, bus.ErrNoHandler)

	guest = join(t, dir)
	add(t, node, 2)
	require.NoError(t, node.Close())
	require.NoError(t, guest.Wait())

	node = open(t, ledger, reprise.Options{Dir: dir})
	join(t, dir)
	beats := audit(t, node).Beats
	add(t, node, 2)
	assert.Equal(t, 6, requireBalanced(t, node))
	eventually(t, "its saved timer fires", func() bool { return audit(t, node).Beats > beats })

	call(t, node, lifecycle.NewGame, bus.None{})
	assert.Zero(t, requireBalanced(t, node))
	require.NoError(t, node.Close())
	verifyAll(t, dir)
}

func TestBootHoldsGameTimeForAnAwaitedGuest(t *testing.T) {
	dir, game := t.TempDir(), *ledger
	game.Await = []string{"auditor"}
	node := open(t, &game, reprise.Options{Dir: dir})
	time.Sleep(20 * time.Millisecond)
	add(t, node, 0)
	assert.Zero(t, node.Status().GameTime)
	join(t, dir)
	eventually(t, "game time runs", func() bool { return audit(t, node).Beats > 0 })
}

func send(t *testing.T, game bus.Caller, topic, payload string) (string, error) {
	reply, err := game.Call(patient(t), bus.Message{Topic: topic, Data: []byte(payload)})
	return string(reply.Data), err
}

func TestASaveThatMissesItsBarrierNamesTheAbsenteeAndChangesNothing(t *testing.T) {
	dir := t.TempDir()
	node := open(t, ledgertest.Game("1.0", ledgertest.Rules{Deadline: 50 * time.Millisecond}), reprise.Options{Dir: dir, Offline: true})
	call(t, node, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "kept"})
	_, err := send(t, node, "lifecycle.join", `{"process":"sleeper","handles":[{"topic":"hud.get","kind":"query"}]}`)
	require.NoError(t, err)
	add(t, node, 1)

	err = lifecycle.WriteSave.Call(patient(t), node, lifecycle.SaveRequest{Slot: "kept"})
	require.ErrorIs(t, err, bus.ErrTimeout)
	require.ErrorContains(t, err, "sleeper did not reach the save barrier")
	require.ErrorContains(t, lifecycle.LoadScene.Call(patient(t), node, lifecycle.SceneRequest{Scene: "back"}), "sleeper")
	_, err = send(t, node, "hud.get", "")
	require.ErrorIs(t, err, bus.ErrTimeout)

	call(t, node, lifecycle.Leave, lifecycle.Departure{Name: "sleeper"})
	call(t, node, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "kept"})
	assert.Zero(t, book(t, node).Entries)
	require.NoError(t, node.Close())
	verifyAll(t, dir)
}

func TestClientsCannotTakeWhatIsAnothers(t *testing.T) {
	dir := t.TempDir()
	node := open(t, ledger, reprise.Options{Dir: dir})
	join(t, dir)
	eventually(t, "the host has the guest's record", func() bool { _, err := send(t, node, "record.get", `{"key":"audit"}`); return err == nil })
	for _, c := range []struct{ topic, payload, want string }{
		{"record.put", `{"key":"book","type":"x","state":1}`, "already that of book"},
		{"record.put", `{"key":"audit","type":"x","state":1}`, "already that of audit"},
		{"record.put", `{"key":"new","type":"x","process":"auditor","state":1}`, "only the records of clients"},
		{"record.put", `{"type":"x","state":1}`, `either "id" or "key"`},
		{"record.delete", `{"key":"book"}`, "only the records of clients"},
		{"record.capture", `{}`, "not open to outsiders"},
		{"lifecycle.join", `{"process":"auditor"}`, "another kind of process"},
		{"lifecycle.join", `{"process":"x","handles":[{"topic":"ledger.add","kind":"command"}]}`, "already has the command"},
		{"lifecycle.join", `{"process":"x","handles":[{"topic":"audit.get","kind":"query"}]}`, `the process "auditor"`},
		{"lifecycle.join", `{"process":"x","barriers":["tea"]}`, "not a barrier"},
		{"lifecycle.arrive", `{"process":"auditor","barrier":1}`, "only the guest"},
		{"audit.beat", `{}`, "not open to outsiders"},
	} {
		_, err := send(t, node, c.topic, c.payload)
		assert.ErrorContains(t, err, c.want, "%s %s", c.topic, c.payload)
	}
}

func TestAGuestStartedTwiceRunsOnce(t *testing.T) {
	dir := t.TempDir()
	node := open(t, ledger, reprise.Options{Dir: dir})
	first := join(t, dir)
	add(t, node, 2)
	join(t, dir)
	select {
	case <-first.Done():
		require.ErrorIs(t, first.Wait(), lifecycle.ErrReplaced)
	case <-patient(t).Done():
		require.Fail(t, "both are running")
	}
	add(t, node, 2)
	assert.Equal(t, 4, requireBalanced(t, node))
	require.NoError(t, node.Close())
	verifyAll(t, dir)
}
