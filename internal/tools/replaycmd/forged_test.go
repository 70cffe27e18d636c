package replaycmd

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/testkit/blocktest"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/replay"
)

// forge writes a log whose checksums are right and whose contents are not.
func forge(t *testing.T, log *replay.Log, r *rand.Rand) string {
	spoil := func(data []byte, odds int) []byte {
		if data = bytes.Clone(data); len(data) > 0 && r.IntN(odds) == 0 {
			data[r.IntN(len(data))] = []byte{0, 1, 0x1b, 0xa0, 0xf4, 0xf5, 0xf6, byte(r.Int())}[r.IntN(8)]
		}
		return data
	}
	dir := t.TempDir()
	steps, err := blocktest.Collect(log.Steps(0))
	require.NoError(t, err)
	first, err := log.Keyframe(0)
	require.NoError(t, err)
	w, err := logfile.Create(dir, log.Header(), first, logfile.Options{NoSync: true})
	require.NoError(t, err)
	for _, step := range steps {
		for i := range step.Messages {
			m := &step.Messages[i]
			m.Data, m.Blob = spoil(m.Data, 60), spoil(m.Blob, 4)
			m.Topic, m.Source = string(spoil([]byte(m.Topic), 60)), string(spoil([]byte(m.Source), 60))
			if r.IntN(60) == 0 {
				m.Cause = r.Uint64N(30)
			}
		}
		for i := range step.Capture {
			c := &step.Capture[i]
			c.State, c.Type = spoil(c.State, 20), string(spoil([]byte(c.Type), 20))
		}
		require.NoError(t, w.Append(&step))
		if k, err := log.Keyframe(step.LastSeq()); err == nil && k.Seq == step.LastSeq() {
			k.Machine = spoil(spoil(k.Machine, 1), 2)
			require.NoError(t, w.Keyframe(k))
		}
	}
	require.NoError(t, w.Close())
	return dir
}

func TestAForgedLogBreaksNoToolAndReachesNoTerminal(t *testing.T) {
	dir := t.TempDir()
	seqs := cave.Record(t, sound, dir, cave.By(cave.Walk, 2), cave.By(cave.Hit, 4), cave.Do(cave.Arm), cave.By(cave.Loot, 2), cave.By(cave.Walk, 1))
	log := cave.Open(t, cave.Rerecord(t, sound, dir, cave.Cadence{Capture: 2, Keyframe: 3}))
	rounds := uint64(40)
	if os.Getenv("REPRISE_SOAK") != "" {
		rounds = 500
	} else if testing.Short() {
		rounds = 5
	}
	for seed := range rounds {
		r := rand.New(rand.NewPCG(seed, 1))
		path, seq := forge(t, log, r), seqs[r.IntN(len(seqs))]
		for _, args := range append(readers(path, seq), []any{"replay", "verify", path, "--deep"},
			[]any{"replay", "diff", path, dir}, []any{"replay", "fork", path, "--at", seq, "--dir", path, "--slot", "a"}) {
			require.NotPanics(t, func() {
				require.NotContains(t, runWith(t, sound, "next\npicture\nstate\nback 2", args...).out, "\x1b", "seed %d, %v", seed, args)
			}, "seed %d, %v", seed, args)
		}
	}
}
