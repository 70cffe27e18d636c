package logfile

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/testkit/blocktest"
	"github.com/reprise/reprise/state"
)

func writeFile(t testing.TB, path string, data []byte) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestACutAtAnyByteOfTheLastBlockKeepsTheStepsBefore(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{}).play(2, 3, 3)
	before := rec.steps
	rec.commit(1)
	data := rec.bytes()
	frames := framesOf(t, data)
	last := frames[len(frames)-1]
	for n := range len(last.raw) {
		cut := data[:int(last.at)+n]
		for _, data := range [][]byte{cut, resized(cut, len(data))} {
			r, err := fromBytes(data)
			require.NoError(t, err)
			require.Equal(t, before, stepsOf(t, r, 0))
			require.Equal(t, n > 0, r.Info().Cut, "after %d bytes", n)
		}
	}
}

func TestASealedLogCutAnywhereSaysSo(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{}).play(2, 2, 2).points(3).seal()
	data := rec.bytes()
	for n := range data {
		r, err := fromBytes(data[:n])
		if int64(n) < framesOf(t, data)[1].at {
			require.ErrorIs(t, err, state.ErrDamaged)
			continue
		}
		require.NoError(t, err)
		steps := stepsOf(t, r, 0)
		require.Equal(t, rec.steps[:len(steps)], steps)
		require.True(t, r.Info().Cut && !r.Info().Sealed, "after %d bytes", n)
	}
}

func TestAFlippedBitAnywhereIsDamage(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{}).play(2, 2, 2).points(3)
	for _, data := range [][]byte{bytes.TrimRight(rec.bytes(), "\x00"), rec.seal().bytes()} {
		for i := range data {
			bad := bytes.Clone(data)
			bad[i] ^= 1 << (i % 8)
			r, err := fromBytes(bad)
			if err == nil {
				err = r.Check()
			}
			if i != formatAt && i != formatAt+1 { // a higher number there is a newer format
				require.ErrorIs(t, err, state.ErrDamaged, "byte %d of %d", i, len(data))
			}
			require.ErrorContains(t, err, "test.rlog")
		}
	}
}

func TestAZeroedSectorBeforeALaterCommitIsDamage(t *testing.T) {
	data := record(t, t.TempDir(), 0, Options{}).play(1, 20, 5).bytes()
	frames := framesOf(t, data)
	for at := sectorSize; at+sectorSize < int(frames[len(frames)-1].at); at += sectorSize {
		bad := bytes.Clone(data)
		clear(bad[at : at+sectorSize])
		_, err := fromBytes(bad)
		require.ErrorIs(t, err, state.ErrDamaged, "at byte %d", at)
	}
}

func TestOtherFilesAreRefusedWithAReason(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{}).play(1, 1, 1).seal()
	for want, data := range map[string][]byte{
		"is empty":          nil,
		"does not start as": []byte(`{"this is": "JSON, and long enough for a preamble"}`),
		"replay repair":     append(rec.bytes(), "more"...),
	} {
		_, err := Open(writeFile(t, rec.path+".copy", data))
		require.ErrorIs(t, err, state.ErrDamaged)
		require.ErrorContains(t, err, want)
	}
	_, err := Open(t.TempDir())
	require.ErrorContains(t, err, "not a file")
	_, err = Open(rec.path + ".absent")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestALogOfANewerFormatIsNotCalledDamaged(t *testing.T) {
	old := record(t, t.TempDir(), 0, Options{}).play(1, 1, 1).seal()
	rec := record(t, old.dir, old.seq, Options{}).play(1, 1, 1).seal()
	data := rec.bytes()
	data[formatAt]++
	clear(data[saltAt:]) // nothing after the number has to mean what it does now
	_, opened := Open(writeFile(t, rec.path, data))
	_, repaired := Repair(rec.path, rec.path+".copy")
	_, pruned := Prune(rec.dir, eventlog.Retention{Sessions: 1})
	_, created := Create(rec.dir, eventlog.Header{}, keyframeAt(rec.seq), Options{})
	mirrored := NewMirror(t.TempDir()).Write(Commit{Session: rec.Session(), Data: data})
	for _, err := range []error{opened, repaired, pruned, created, mirrored} {
		require.ErrorIs(t, err, state.ErrNewer)
		require.NotErrorIs(t, err, state.ErrDamaged)
		require.ErrorContains(t, err, "has format 3, and this build reads up to format 2")
	}
	require.Len(t, namesIn(t, rec.dir), 2)
}

// harm damages a copy of data somewhere in its first used bytes.
func harm(r *rand.Rand, data []byte, used int) []byte {
	data = bytes.Clone(data)
	at := r.IntN(used)
	page := data[at&^4095 : min(at&^4095+4096, len(data))]
	run := data[at:min(at+1+r.IntN(2000), len(data))]
	switch r.IntN(8) {
	case 0:
		data[at] ^= 1 << r.IntN(8)
	case 1:
		clear(page)
	case 2:
		clear(data[at:])
	case 3:
		for i := range run {
			run[i] = byte(r.Uint32())
		}
	case 4:
		copy(page, data[r.IntN(used)&^4095:])
	case 5:
		return slices.Delete(data, at, at+len(run))
	case 6:
		return slices.Insert(data, at, bytes.Clone(run)...)
	case 7:
		return data[:at]
	}
	return data
}

// readAll returns the steps that a log yields before any error.
func readAll(t *testing.T, path string) ([]bus.Step, eventlog.Info, error) {
	r, err := Open(path)
	if err != nil {
		return []bus.Step{}, eventlog.Info{}, err
	}
	defer r.Close()
	steps, err := blocktest.Collect(r.Steps(0))
	for _, m := range r.Keyframes() {
		k, kerr := r.Keyframe(m.Seq)
		if err = errors.Join(err, kerr); kerr == nil {
			require.True(t, k.Seq == m.Seq && isGiven(k))
		}
	}
	return steps, r.Info(), err
}

func TestDamagedCopiesGiveAnErrorOrTheTruth(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{}).points(9).play(4, 8, 5).points(9)
	crashed, sidecar := rec.bytes(), readFile(t, sidecarPath(rec.dir, rec.Session()))
	sealed := rec.seal().bytes()
	writeFile(t, sidecarPath(rec.dir, rec.Session()), sidecar)
	repaired := filepath.Join(t.TempDir(), "repaired.rlog")

	for seed := range rounds(300, 10_000) {
		good := [][]byte{crashed, sealed}[seed%2]
		used := len(bytes.TrimRight(good, "\x00"))
		bad := harm(seeded(seed), good, used)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		steps, info, err := readAll(t, writeFile(t, rec.path, bad))
		runtime.ReadMemStats(&after)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(32<<20), "seed %d", seed)
		require.Equal(t, rec.steps[:len(steps)], steps, "seed %d", seed)
		if err != nil {
			require.ErrorIs(t, err, state.ErrDamaged, "seed %d", seed)
		} else if len(steps) < len(rec.steps) {
			require.True(t, info.Cut && len(bad) < used, "seed %d: damage was taken for the end", seed)
		}

		info, err = Repair(rec.path, repaired)
		if err != nil {
			require.ErrorIs(t, err, state.ErrDamaged, "seed %d", seed)
			require.Empty(t, steps, "seed %d", seed)
			continue
		}
		saved, reopened, err := readAll(t, repaired)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, info, reopened, "seed %d", seed)
		require.Equal(t, rec.steps[:max(len(saved), len(steps))], saved, "seed %d", seed)
		require.NoError(t, os.Remove(repaired))
	}
}

func TestRepairKeepsAllBeforeTheDamageAndOverwritesNothing(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{}).play(1, 10, 1).seal()
	data, to := rec.bytes(), filepath.Join(t.TempDir(), "repaired.rlog")
	framesOf(t, data)[8].body[0]++
	_, err := Repair(writeFile(t, rec.path, data), to)
	require.NoError(t, err)
	require.Equal(t, rec.steps[:7], stepsOf(t, open(t, to), 0))

	for _, existing := range []string{to, rec.path} {
		_, err = Repair(rec.path, existing)
		require.ErrorIs(t, err, fs.ErrExist)
	}
	require.Equal(t, data, rec.bytes())
}
