package replaycmd

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cave "github.com/reprise/reprise/internal/testkit/replaytest"
)

// readers lists a use of every tool that reads a log, up to the given seq.
func readers(path string, seq uint64) [][]any {
	return [][]any{
		{"replay", "info", path}, {"replay", "cat", path}, {"replay", "verify", path},
		{"replay", "blame", path, "--id", cave.HeroID}, {"replay", "state", path, "--at", seq},
		{"replay", "why", path, seq}, {"replay", "ask", path, "--at", seq, "app.cave.look"},
		{"replay", "diff", path, "--from", seq, "--to", seq}, {"replay", "debug", path, "--at", seq},
	}
}

func readLog(t *testing.T, dir string) []byte {
	log := cave.Open(t, dir)
	data, err := os.ReadFile(log.Path())
	require.NoError(t, err)
	return data[:log.Info().Bytes]
}

func TestALogCutAtAnyByteOfItsLastBlockWorksAndSaysSo(t *testing.T) {
	dir, seqs := adventure(t)
	seq := seqs[2]
	upTo := func(last uint64) []byte {
		return readLog(t, cave.Rerecord(t, sound, dir, cave.Cadence{Capture: 1, Block: 1, Unsealed: true, Last: last}))
	}
	whole, data := len(upTo(seq)), upTo(seqs[3])
	require.Greater(t, len(data), whole+20)

	path := filepath.Join(t.TempDir(), "cut.rlog")
	for end := whole + 1; end < len(data); end++ {
		if testing.Short() && end%16 != 0 {
			continue
		}
		require.NoError(t, os.WriteFile(path, data[:end], 0o600))
		for _, args := range readers(path, seq) {
			require.Contains(t, run(t, sound, args...).exits(0).errs, fmt.Sprint("cut off after seq ", seq), "%v", args)
		}
		has(t, run(t, nil, "replay", "info", path, "--json").object(), object{"last_seq": seq, "sealed": false, "cut": true})
		require.Len(t, run(t, nil, "replay", "cat", path, "--json").lines(), int(seq))
		has(t, run(t, sound, "replay", "ask", path, "app.cave.look", "--json").object(), object{"x": 2, "health": 960})
	}
	run(t, sound, "replay", "fork", path, "--dir", t.TempDir(), "--slot", "auto").exits(0)
	run(t, nil, "replay", "publish", path, "--wait=false", "--speed", 0).exits(0)
	report := filepath.Join(t.TempDir(), "cut.zip")
	run(t, nil, "report", path, "-o", report).exits(0)
	has(t, run(t, nil, "replay", "info", report, "--json").object(), object{"last_seq": seq, "cut": true})
}

func TestAFileThatIsNoLogExitsWith3(t *testing.T) {
	dir, _ := adventure(t)
	slot, err := os.ReadFile(filepath.Join(dir, "saves", "auto.db"))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "bad.rlog")
	for _, data := range [][]byte{nil, []byte("hello\n"), slot, readLog(t, dir)[:30], make([]byte, 4096)} {
		require.NoError(t, os.WriteFile(path, data, 0o600))
		for _, args := range readers(path, 1) {
			assert.Contains(t, run(t, sound, args...).exits(3).errs, "bad.rlog")
		}
	}
}

func TestAFlippedBitExitsWith3OrLeavesTheAnswerAsItWas(t *testing.T) {
	dir, seqs := adventure(t)
	dir = cave.Rerecord(t, sound, dir, cave.Cadence{Capture: 1, Block: 2, Keyframe: 5})
	data, path := readLog(t, dir), filepath.Join(t.TempDir(), "a.rlog")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	var answers []string
	for _, args := range readers(path, seqs[3]) {
		answers = append(answers, run(t, sound, args...).exits(0).out)
	}
	random := rand.New(rand.NewPCG(5, 6))
	flips := 100
	if testing.Short() {
		flips = 15
	}
	for range flips {
		flipped, at := bytes.Clone(data), random.IntN(len(data))
		flipped[at] ^= 1 << random.IntN(8)
		require.NoError(t, os.WriteFile(path, flipped, 0o600))
		for i, args := range readers(path, seqs[3]) {
			o := run(t, sound, args...)
			if readsAll := i < 3; readsAll || o.status != 0 {
				require.Equal(t, 3, o.status, "byte %d of %d, %v: %s", at, len(data), args, o.errs)
			} else {
				require.Equal(t, answers[i], o.out, "byte %d, %v", at, args)
			}
		}
	}
}

func TestRepairCopiesOutWhatIsBeforeTheDamage(t *testing.T) {
	dir, seqs := adventure(t)
	dir = cave.Rerecord(t, sound, dir, cave.Cadence{Capture: 1, Block: 1})
	path, data := cave.Open(t, dir).Path(), readLog(t, dir)
	data[bytes.Index(data, []byte("a miss"))] ^= 1
	require.NoError(t, os.WriteFile(path, data, 0o600))
	assert.Contains(t, run(t, sound, "replay", "verify", dir).exits(3).errs, "replay repair")

	repaired := filepath.Join(t.TempDir(), "intact.rlog")
	has(t, run(t, nil, "replay", "repair", dir, "-o", repaired, "--json").exits(0).object(), object{"last_seq": seqs[2] - 1})
	run(t, sound, "replay", "verify", repaired).exits(0)
	run(t, nil, "replay", "repair", dir, "-o", repaired).exits(2)
}
