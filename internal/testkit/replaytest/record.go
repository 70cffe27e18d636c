package replaytest

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// Input returns a command as an input.
func Input[P any](command bus.Command[P], payload P) bus.Message {
	m, err := command.Message(payload)
	if err != nil {
		panic(err)
	}
	return m
}

// Do returns a command with no payload as an input.
func Do(command bus.Command[bus.None]) bus.Message { return Input(command, bus.None{}) }

// By returns a command with an amount as an input.
func By(command bus.Command[Amount], n int) bus.Message { return Input(command, Amount{n}) }

// Start opens a node, with no bus, that is closed when the test ends.
func Start(t testing.TB, game *lifecycle.Game, dir string) *reprise.Node {
	t.Helper()
	node, err := reprise.Open(game, reprise.Options{Dir: dir, Offline: true, NoSync: true, Seed: new(uint64(7)), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { node.Close() })
	return node
}

// Play sends inputs one at a time, and returns their seqs. They may be refused.
func Play(t testing.TB, node *reprise.Node, inputs ...bus.Message) []uint64 {
	t.Helper()
	seqs := make([]uint64, len(inputs))
	for i, in := range inputs {
		reply, err := node.Call(t.Context(), in)
		require.NotZero(t, reply.Seq, "%s was turned away: %v", in.Topic, err)
		seqs[i] = reply.Seq
	}
	return seqs
}

// Record adds a whole session to a data folder, and returns its inputs' seqs.
func Record(t testing.TB, game *lifecycle.Game, dir string, inputs ...bus.Message) []uint64 {
	t.Helper()
	node := Start(t, game, dir)
	seqs := Play(t, node, inputs...)
	require.NoError(t, node.Close())
	return seqs
}

// Open opens a log that is closed when the test ends.
func Open(t testing.TB, path string) *replay.Log {
	t.Helper()
	log, err := replay.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	return log
}

// Cadence says after how many steps [Rerecord] captures, takes a keyframe and
// ends a block. Zero means never.
type Cadence struct {
	Capture, Keyframe, Block int
	MaxSize                  int64 // if set, the size past which it rolls over
	Unsealed                 bool
	Last                     uint64 // if set, the seq after which the log ends
}

// Rerecord runs a log's inputs into a new one in a folder of its own, which it
// returns. A node's cadence follows the clock and the size of the state; this one
// is the test's to choose.
func Rerecord(t testing.TB, game *lifecycle.Game, from string, c Cadence) string {
	t.Helper()
	log, dir := Open(t, from), t.TempDir()
	first, err := log.Keyframe(log.Info().FirstSeq - 1)
	require.NoError(t, err)
	m, err := machine.Restore(machine.WithApplication(game), machine.Options{}, first)
	require.NoError(t, err)
	keyframe := func() *records.Keyframe {
		k, err := m.Keyframe()
		require.NoError(t, err)
		return k
	}
	header := log.Header()
	header.Parent = ""
	w, err := logfile.Create(dir, header, keyframe(), logfile.Options{NoSync: true, MaxSize: c.MaxSize})
	require.NoError(t, err)

	n := 0
	due := func(every int) bool { return every != 0 && n%every == 0 }
	for recorded, err := range log.Steps(0) {
		require.NoError(t, err)
		if c.Last != 0 && recorded.LastSeq() > c.Last {
			break
		}
		out, err := m.Step(recorded.Time, recorded.Input())
		require.NoError(t, err)
		step := out.Step
		if n++; due(c.Capture) {
			step.Captured = true
			step.Capture, err = m.Capture()
			require.NoError(t, err)
		}
		require.NoError(t, w.Append(step))
		if due(c.Keyframe) {
			require.NoError(t, w.Keyframe(keyframe()))
		}
		if due(c.Block) {
			require.NoError(t, w.Sync())
		}
	}
	if c.Unsealed {
		require.NoError(t, w.Close())
	} else {
		require.NoError(t, w.Seal(keyframe()))
	}
	return dir
}
