package nodetest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

func logInfo(t *testing.T, path string) (eventlog.Header, eventlog.Info) {
	t.Helper()
	log, err := logfile.Open(path)
	require.NoError(t, err)
	defer log.Close()
	return log.Header(), log.Info()
}

func TestAGameContinuesFromItsAutosaveWithTheNextSeq(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	dir := t.TempDir()
	for session := 1; session <= 3; session++ {
		node := open(t, ledger, reprise.Options{Dir: dir})
		add(t, node, 5)
		assert.Equal(t, 5*session, book(t, node).OnPage)
		require.NoError(t, node.Close())
		assert.NoFileExists(t, filepath.Join(dir, "node.json"))
	}
	var before eventlog.Header
	var lastSeq uint64
	for _, path := range sessions(t, dir) {
		header, info := logInfo(t, path)
		assert.True(t, info.Sealed)
		assert.Equal(t, lastSeq+1, info.FirstSeq)
		assert.Equal(t, before.Session, header.Parent)
		before, lastSeq = header, info.LastSeq
	}
	verifyAll(t, dir)
}

func TestANewGameKeepsTheOldAutosave(t *testing.T) {
	dir := t.TempDir()
	node := open(t, ledger, reprise.Options{Dir: dir, Offline: true})
	add(t, node, 3)
	require.NoError(t, node.Close())

	node = open(t, ledger, reprise.Options{Dir: dir, Offline: true, New: true})
	assert.Zero(t, book(t, node).Entries)
	require.NoError(t, node.Close())

	node = open(t, ledger, reprise.Options{Dir: dir, Offline: true, Load: "auto-1"})
	assert.Equal(t, 3, book(t, node).Entries)
}

func TestAStartThatFailsLosesNothing(t *testing.T) {
	dir := t.TempDir()
	node := open(t, ledger, reprise.Options{Dir: dir, Offline: true})
	add(t, node, 3)
	require.NoError(t, node.Close())
	quiet := reprise.Options{Dir: dir, Offline: true, Logger: testLogger(t)}

	missing := quiet
	missing.Load = "nowhere"
	_, err := reprise.Open(ledger, missing)
	require.ErrorContains(t, err, "nowhere")

	_, err = reprise.Open(&lifecycle.Game{Name: "other"}, quiet)
	require.ErrorContains(t, err, `a log of the game "ledger"`)

	auto := savestore.New(dir).Path("auto")
	intact, err := os.ReadFile(auto)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(auto, intact[:len(intact)/2], 0o600))
	_, err = reprise.Open(ledger, quiet)
	require.ErrorIs(t, err, state.ErrDamaged)
	require.ErrorContains(t, err, "replay fork")

	require.NoError(t, os.WriteFile(auto, intact, 0o600))
	assert.Equal(t, 3, book(t, open(t, ledger, quiet)).Entries)
}

func TestASecondNodeIsRefusedWithTheFirstOnesPID(t *testing.T) {
	dir := t.TempDir()
	first := open(t, ledger, reprise.Options{Dir: dir})
	_, err := reprise.Open(ledger, reprise.Options{Dir: dir})
	require.ErrorContains(t, err, fmt.Sprint("pid ", os.Getpid()))
	url, err := reprise.URL(dir)
	require.NoError(t, err)
	assert.Equal(t, first.URL(), url)
}

func TestAQuitWhoseSaveFailsIsRecovered(t *testing.T) {
	dir := t.TempDir()
	node := open(t, ledger, reprise.Options{Dir: dir, Offline: true})
	add(t, node, 4)
	saves := filepath.Join(dir, "saves")
	require.NoError(t, os.RemoveAll(saves))
	require.NoError(t, os.WriteFile(saves, nil, 0o600))
	require.ErrorContains(t, node.Close(), "could not be saved")
	_, info := logInfo(t, sessions(t, dir)[0])
	assert.False(t, info.Sealed)

	require.NoError(t, os.Remove(saves))
	node = open(t, ledger, reprise.Options{Dir: dir, Offline: true})
	add(t, node, 1)
	assert.Equal(t, 5, book(t, node).Entries)
	require.NoError(t, node.Close())
	verifyAll(t, dir)
}

func TestANewGameAfterACrashStartsThePlatformOnce(t *testing.T) {
	var starts atomic.Int32
	hooks := application.Hooks{RegisterPlatform: func(context.Context) error { starts.Add(1); return nil }}
	game := &lifecycle.Game{Name: "platform", Modules: []lifecycle.Module{application.Module(hooks)}}
	crashed := gametest.Start(t, game)
	crashed.Crash()

	starts.Store(0)
	require.NoError(t, open(t, game, reprise.Options{Dir: crashed.Dir(), Offline: true, New: true}).Close())
	assert.EqualValues(t, 1, starts.Load())
	assert.Len(t, sessions(t, crashed.Dir()), 2)
}

func TestAnOutsideReplyIsOnDisk(t *testing.T) {
	dir := t.TempDir()
	open(t, ledger, reprise.Options{Dir: dir})
	c := connect(t, dir)
	for n := 1; n <= 50; n++ {
		in, err := ledgertest.Add.Message(ledgertest.Entry{By: "test", N: n})
		require.NoError(t, err)
		reply, err := c.Call(patient(t), in)
		require.NoError(t, err)
		_, info := logInfo(t, sessions(t, dir)[0])
		require.GreaterOrEqual(t, info.LastSeq, reply.Seq)
	}
}

func TestAResendGetsTheFirstReplyInALaterSession(t *testing.T) {
	dir := t.TempDir()
	in, err := ledgertest.Add.Message(ledgertest.Entry{By: "test", N: 1})
	require.NoError(t, err)
	in.ID = "once"
	var seqs []uint64
	for range 2 {
		node := open(t, ledger, reprise.Options{Dir: dir, Offline: true})
		for range 2 {
			reply, err := node.Call(patient(t), in)
			require.NoError(t, err)
			seqs = append(seqs, reply.Seq)
		}
		assert.Equal(t, 1, book(t, node).Entries)
		require.NoError(t, node.Close())
	}
	assert.Equal(t, []uint64{seqs[0], seqs[0], seqs[0], seqs[0]}, seqs)

	node := open(t, ledger, reprise.Options{Dir: dir, Offline: true, New: true})
	_, err = node.Call(patient(t), in)
	require.NoError(t, err)
	assert.Equal(t, 1, book(t, node).Entries, "a new game has not seen the id")
}

func TestRefusalsWithoutAReplyAreCountedAndLogged(t *testing.T) {
	var logged processtest.Output
	node := open(t, ledger, reprise.Options{Dir: t.TempDir(), Offline: true, Logger: logged.Logger()})
	require.NoError(t, node.Send(bus.Message{Topic: "no.such"}, bus.Message{Topic: ledgertest.Add.Topic(), Data: []byte(`{"n":0}`)}))
	assert.EqualValues(t, 2, node.Status().Refused)
	assert.Contains(t, logged.String(), "nothing handles no.such")
	assert.Contains(t, logged.String(), "entries count from 1")
}

func TestRetentionRemovesOldLogs(t *testing.T) {
	dir := t.TempDir()
	for range 4 {
		require.NoError(t, open(t, ledger, reprise.Options{Dir: dir, Offline: true, Retention: eventlog.Retention{Sessions: 2}}).Close())
	}
	assert.Len(t, sessions(t, dir), 2)
}

type metronome struct{ Ticks int }

func (m *metronome) Tick(*lifecycle.Context, time.Duration) error {
	m.Ticks++
	return nil
}

var ticking = &lifecycle.Game{
	Name: "ticking", TickRate: 500,
	Types: []lifecycle.Type{lifecycle.Define[metronome]("metronome")},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("metronome"), &metronome{})
		return nil
	},
}

func ticks(t *testing.T, node *reprise.Node) (n int) {
	require.NoError(t, node.View(func(ctx *lifecycle.Context) {
		m, _ := lifecycle.First[metronome](ctx)
		n = m.Ticks
	}))
	return n
}

func TestTicksStopWithAPauseAndGoOnAfterIt(t *testing.T) {
	dir := t.TempDir()
	node := open(t, ticking, reprise.Options{Dir: dir, Offline: true})
	eventually(t, "it has ticked", func() bool { return ticks(t, node) >= 10 })
	call(t, node, lifecycle.Pause, lifecycle.PauseRequest{Paused: true})
	paused, seq := ticks(t, node), node.Status().Seq
	time.Sleep(30 * time.Millisecond)
	assert.Equal(t, seq, node.Status().Seq, "a paused game does not grow the log")
	call(t, node, lifecycle.Pause, lifecycle.PauseRequest{})
	eventually(t, "it ticks again", func() bool { return ticks(t, node) >= paused+10 })
	require.NoError(t, node.Close())
	assert.True(t, verify(t, ticking, dir).OK)
}

func TestANodeThatTicksByItselfRefusesFrames(t *testing.T) {
	assert.ErrorContains(t, open(t, ticking, reprise.Options{Dir: t.TempDir(), Offline: true}).Frame(), "EngineTicks")
}

func TestAnEngineTicksOncePerFrame(t *testing.T) {
	node := open(t, ticking, reprise.Options{Dir: t.TempDir(), Offline: true, EngineTicks: true})
	var seen atomic.Int32
	stop := node.Observe(func(*bus.Step) { seen.Add(1) })
	for range 7 {
		require.NoError(t, node.Frame())
		time.Sleep(3 * time.Millisecond)
	}
	stop()
	require.NoError(t, node.Frame())
	assert.Equal(t, 8, ticks(t, node))
	assert.EqualValues(t, 7, seen.Load())
}
