package logfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

func TestSessionsSortByAgeWhateverTheClockSays(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "sessions")
	paths, err := Sessions(dir)
	require.NoError(t, err)
	require.Empty(t, paths)

	want := []string{filepath.Join(dir, "zz copy.rlog")}
	for i := range 11 {
		w, err := Create(dir, eventlog.Header{Started: time.Now().AddDate(-i, 0, 0)}, keyframeAt(0), Options{})
		require.NoError(t, err)
		require.NoError(t, w.Close())
		want = append(want, logPath(dir, w.Session()))
	}
	writeFile(t, want[0], nil)
	writeFile(t, filepath.Join(dir, "._resource fork.rlog"), nil)
	paths, err = Sessions(dir)
	require.NoError(t, err)
	require.Equal(t, want, paths)
}

func TestANewSessionFollowsAClosedOneAndReusesNoSeq(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{}).play(1, 1, 3)
	_, err := Create(rec.dir, eventlog.Header{}, keyframeAt(rec.seq), Options{})
	require.ErrorContains(t, err, "still being written")
	require.NoError(t, rec.Close())
	_, err = Create(rec.dir, eventlog.Header{}, keyframeAt(rec.seq-1), Options{})
	require.ErrorContains(t, err, "cannot start from seq")

	falseStart := nameAfter(time.Now(), rec.Session())
	writeFile(t, logPath(rec.dir, falseStart)+tempExt, nil)
	writeFile(t, sidecarPath(rec.dir, falseStart), nil)
	next := record(t, rec.dir, rec.seq, Options{}).seal()
	require.Equal(t, []string{rec.Session() + logExt, next.Session() + logExt}, namesIn(t, rec.dir))
}

func TestBlocksRunAcrossSessions(t *testing.T) {
	dir := t.TempDir()
	first := record(t, dir, 0, Options{}).play(2, 2, 1).seal()
	record(t, dir, first.seq, Options{}).seal()
	live := record(t, dir, first.seq+10, Options{}).play(2, 2, 1)
	all := append(first.steps, live.steps...) //nolint:gocritic // first is done with
	for from := range live.seq + 2 {
		var want, got []uint64
		for _, s := range all {
			if s.LastSeq() >= from {
				want = append(want, s.LastSeq())
			}
		}
		for b, err := range Blocks(dir, from) {
			require.NoError(t, err)
			got = append(got, b.Last)
		}
		require.Equal(t, want, got, "from %d", from)
	}

	writeFile(t, first.path, nil)
	for from, want := range map[uint64]error{1: state.ErrDamaged, live.seq: nil} {
		var got []error
		for _, err := range Blocks(dir, from) {
			got = append(got, err)
		}
		require.Len(t, got, 1)
		require.ErrorIs(t, got[0], want)
	}
}

// fiveDays makes a session a day, each of a little over 10,000 bytes and dead in
// a step, and returns their paths.
func fiveDays(t *testing.T, dir string) (paths []string) {
	for i := range 5 {
		rec := record(t, dir, uint64(i), Options{})
		require.NoError(t, rec.Append(blobStep(uint64(i+1), noise(10_000))))
		rec.Attempt(0, &bus.Message{})
		require.NoError(t, rec.Close())
		written := time.Now().Add(time.Duration(i-5) * 24 * time.Hour)
		require.NoError(t, os.Chtimes(rec.path, written, written))
		paths = append(paths, rec.path)
	}
	return paths
}

func TestPruneRemovesTheOldestAndNeverTheNewest(t *testing.T) {
	for keep, want := range map[eventlog.Retention]int{
		{}: 0, {Sessions: 9}: 0, {Sessions: 2}: 3, {Age: 84 * time.Hour}: 2, {Age: 1}: 4,
		{Bytes: 25_000}: 3, {Bytes: 1}: 4, {Sessions: 4, Age: 84 * time.Hour, Bytes: 1 << 30}: 2,
	} {
		dir := t.TempDir()
		paths := fiveDays(t, dir)
		writeFile(t, filepath.Join(dir, "bug.rlog"), nil)
		removed, err := Prune(dir, keep)
		require.NoError(t, err)
		require.ElementsMatch(t, paths[:want], removed, "%+v", keep)
		require.Len(t, namesIn(t, dir), 2*(5-want)+1, "a sidecar goes with its log")
	}
	_, err := Prune(t.TempDir(), eventlog.Retention{Sessions: -1})
	require.ErrorContains(t, err, "negative")
}

func TestPruneKeepsWhatRecoveryFallsBackOn(t *testing.T) {
	dir := t.TempDir()
	paths := fiveDays(t, dir)
	writeFile(t, paths[4], []byte("damaged"))
	record(t, dir, 5, Options{}) // no steps yet
	removed, err := Prune(dir, eventlog.Retention{Sessions: 1})
	require.NoError(t, err)
	require.Equal(t, paths[:3], removed)
}

func TestPruneKeepsTheSeqsThatAGuestNeeds(t *testing.T) {
	for needs, spare := range map[uint64]int{0: 5, 1: 0, 3: 2, 5: 4, 6: 5} {
		dir := t.TempDir()
		paths := fiveDays(t, dir) // each holds one seq, from 1
		rec := record(t, dir, 5, Options{}).points(2)
		rec.point(func(seq uint64) *records.Keyframe {
			k := pointAt(seq)
			k.Needs = needs
			return k
		})
		require.NoError(t, rec.Close())
		record(t, dir, rec.seq, Options{}) // it has no steps, so its keyframe does not count
		removed, err := Prune(dir, eventlog.Retention{Sessions: 1})
		require.NoError(t, err)
		require.ElementsMatch(t, paths[:spare], removed, "needs %d", needs)
	}
}

func TestPrunePassesOverAKeptLog(t *testing.T) {
	dir := t.TempDir()
	paths := fiveDays(t, dir)
	require.NoError(t, errors.Join(Keep(paths[1]), Keep(paths[1]), Keep(paths[3])))
	require.ErrorIs(t, Keep(paths[1]+".absent"), fs.ErrNotExist)
	removed, err := Prune(dir, eventlog.Retention{Sessions: 1})
	require.NoError(t, err)
	require.Equal(t, []string{paths[0], paths[2]}, removed)

	listed, err := Sessions(dir)
	require.NoError(t, err)
	require.Equal(t, []string{paths[1], paths[3], paths[4]}, listed)
	var seqs []uint64
	for b, err := range Blocks(dir, 1) {
		require.NoError(t, err)
		seqs = append(seqs, b.Last)
	}
	require.Equal(t, []uint64{4, 5}, seqs, "a reader is not led across the gap")
}

func TestPruneKeepsTheSidecarOfASessionThatRolledOver(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{MaxSize: 1}).play(3, 1, 2)
	rec.Attempt(0, &bus.Message{Topic: "fatal.input"})
	require.NoError(t, rec.Close())
	removed, err := Prune(rec.dir, eventlog.Retention{Sessions: 1})
	require.NoError(t, err)
	require.Len(t, removed, 2)
	require.Equal(t, "fatal.input", unfinished(t, logPath(rec.dir, rec.Session())).Steps[0].Input().Topic)
}
