package ebiten

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/solo"
	"github.com/reprise/reprise/state"
)

// meter counts its ticks. On its title screen it vetoes autosaves.
type meter struct {
	Ticks int
	Title bool
}

func (m *meter) Tick(*lifecycle.Context, time.Duration) error { m.Ticks++; return nil }
func (m *meter) VetoAutosave() bool                           { return m.Title }

var (
	toTitle = bus.NewCommand[bus.None]("meter", "title")
	meters  = &lifecycle.Game{
		Name: "meters",
		Types: []lifecycle.Type{lifecycle.Define[meter]("meter",
			lifecycle.Handle(toTitle, func(m *meter, _ *lifecycle.Context, _ bus.None) error { m.Title = true; return nil }))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("meter"), &meter{})
			return nil
		},
	}
)

// device is an adapter whose focus the test sets, as a phone's view does through Ebitengine.
type device struct {
	*Adapter
	background atomic.Bool
}

func open(t *testing.T, dir string, phone bool) (*device, *solo.Node) {
	d := &device{Adapter: New()}
	d.phone, d.focused = phone, func() bool { return !d.background.Load() }
	node, err := solo.Open(meters, solo.Options{Dir: dir, Adapters: []application.Adapter{d.Adapter}, EngineTicks: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, node.Close()) })
	await(t, func() bool { return d.attachment.Load() != nil })
	return d, node
}

func await(t *testing.T, done func() bool) {
	t.Helper()
	require.Eventually(t, done, processtest.Patience, time.Millisecond)
}

func look(t *testing.T, node *solo.Node) (seen meter) {
	require.NoError(t, node.View(func(ctx *lifecycle.Context) {
		m, _ := lifecycle.First[meter](ctx)
		seen = *m
	}))
	return seen
}

// afterKill returns the game that a start would find, had the process been killed now and left only these parts of its folder.
func afterKill(t *testing.T, dir string, part string) meter {
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(copied, part), os.DirFS(filepath.Join(dir, part))))
	_, node := open(t, copied, false)
	return look(t, node)
}

func update(t *testing.T, game interface{ Update() error }, times int) {
	for range times {
		require.NoError(t, game.Update())
	}
}

func hasFocus(t *testing.T, node *solo.Node) bool {
	focus, err := application.CallFocus(t.Context(), node)
	require.NoError(t, err)
	return focus.HasFocus
}

func TestSuspendReturnsOnceTheGameIsOnDisk(t *testing.T) {
	dir := t.TempDir()
	engine, node := open(t, dir, false)
	require.NoError(t, engine.Suspend(t.Context()), "an app may be suspended before it has a game")
	game := engine.Game(node, blank{})
	update(t, game, 7)

	engine.background.Store(true)
	require.NoError(t, engine.Suspend(t.Context()))
	status := node.Status()
	assert.Equal(t, status.Seq, status.DurableSeq)
	assert.Equal(t, 7, afterKill(t, dir, "saves").Ticks)
	assert.Equal(t, 7, afterKill(t, dir, "sessions").Ticks)

	update(t, game, 1) // one that was under way
	assert.True(t, node.Status().Paused)
	assert.False(t, hasFocus(t, node))

	engine.background.Store(false)
	update(t, game, 1)
	assert.Equal(t, 8, look(t, node).Ticks)
	assert.True(t, hasFocus(t, node))

	require.NoError(t, node.Close())
	assert.NoError(t, engine.Suspend(t.Context()))
}

func TestAGameThatWasKilledWhileSuspendedPlaysOn(t *testing.T) {
	dir, copied := t.TempDir(), t.TempDir()
	engine, node := open(t, dir, false)
	update(t, engine.Game(node, blank{}), 3)
	require.NoError(t, engine.Suspend(t.Context()))
	for _, part := range []string{"saves", "sessions"} {
		require.NoError(t, os.CopyFS(filepath.Join(copied, part), os.DirFS(filepath.Join(dir, part))))
	}

	engine, node = open(t, copied, false)
	update(t, engine.Game(node, blank{}), 2)
	assert.Equal(t, 5, look(t, node).Ticks)
	assert.True(t, hasFocus(t, node))
}

func TestAPhoneSavesAtEachSuspensionUnasked(t *testing.T) {
	dir := t.TempDir()
	engine, node := open(t, dir, true)
	var saves atomic.Int32
	defer node.Observe(func(step *bus.Step) {
		for _, m := range step.Messages {
			if m.Topic == lifecycle.SaveWritten.Topic() {
				saves.Add(1)
			}
		}
	})()
	game := engine.Game(node, blank{})
	for round := 1; round <= 2; round++ {
		engine.background.Store(false)
		update(t, game, 4)
		engine.background.Store(true)
		await(t, func() bool { return int(saves.Load()) == round })
		assert.Equal(t, 4*round, afterKill(t, dir, "saves").Ticks)
	}
}

func TestSuspensionKeepsToAVeto(t *testing.T) {
	dir := t.TempDir()
	engine, node := open(t, dir, false)
	update(t, engine.Game(node, blank{}), 2)
	require.NoError(t, toTitle.Call(t.Context(), node, bus.None{}))
	require.NoError(t, engine.Suspend(t.Context()))

	_, err := savestore.New(dir).Read("auto")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.Equal(t, meter{Ticks: 2, Title: true}, afterKill(t, dir, "sessions"))
}

func TestSuspendKeepsItsDeadlineAndReportsAFailedSave(t *testing.T) {
	dir := t.TempDir()
	engine, node := open(t, dir, false)
	update(t, engine.Game(node, blank{}), 1)
	saves := filepath.Join(dir, "saves")
	require.NoError(t, os.RemoveAll(saves))
	require.NoError(t, os.WriteFile(saves, nil, 0o600))
	assert.ErrorIs(t, engine.Suspend(t.Context()), bus.ErrFailed)
	require.NoError(t, os.Remove(saves))

	require.NoError(t, node.View(func(*lifecycle.Context) { // the game is busy meanwhile
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, engine.Suspend(ctx), context.DeadlineExceeded)
	}))
}
