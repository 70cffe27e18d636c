package logfile

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(victimDir); dir != "" {
		victim(dir)
	}
	goleak.VerifyTestMain(m)
}

// noise returns bytes that do not compress.
func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	return data
}

func blobStep(seq uint64, blob []byte) *bus.Step {
	return &bus.Step{Messages: []bus.Message{{Seq: seq, Blob: blob}}}
}

func TestOneStepTakesOneWriteAndOneSync(t *testing.T) {
	d := newFaultyDisk(seeded(1))
	rec := record(t, t.TempDir(), 0, Options{Disk: d})
	rec.commit(1)
	size, operations := len(d.files[rec.path].cached()), 0
	d.before = func() { operations++ }
	for range 20 {
		rec.commit(1)
	}
	require.Equal(t, 2*20, operations)
	require.Len(t, d.files[rec.path].cached(), size, "the space was there already")
}

func TestStepsShareACommitAndWaitWhenFarAheadOfTheDisk(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		d, gate := newFaultyDisk(seeded(1)), make(chan struct{})
		var commits counter
		rec := record(t, dir, 0, Options{Disk: d, Replica: &commits})
		d.before = func() { <-gate }
		appended := make(chan error, 100)
		go func() {
			for seq := range uint64(cap(appended)) {
				appended <- rec.Append(blobStep(seq+1, make([]byte, 100<<10)))
			}
		}()
		synctest.Wait()
		require.InDelta(t, (maxBacklog+blockSize/2)/(100<<10), len(appended), blockSize/2/(100<<10)+2, "the backlog, and at most a block")
		close(gate)
		for range cap(appended) {
			require.NoError(t, <-appended)
		}
		require.NoError(t, rec.Close())
		require.Less(t, int(commits), 70)
	})
}

func TestAStepAfterAFloodIsCommittedAtOnce(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		d, gate := newFaultyDisk(seeded(1)), make(chan struct{})
		var acked atomic.Uint64
		rec := record(t, dir, 0, Options{Disk: d, Committed: func(b block.Block) { acked.Store(b.Last) }})
		d.before = func() { <-gate }
		const flood = 3 * floodSteps
		for seq := range uint64(flood) {
			require.NoError(t, rec.Append(blobStep(seq+1, nil)))
			synctest.Wait()
		}
		close(gate)
		time.Sleep(time.Second) // on the bubble's clock
		require.NoError(t, rec.Append(blobStep(flood+1, nil)))
		synctest.Wait()
		require.EqualValues(t, flood+1, acked.Load())
		require.NoError(t, rec.Close())
	})
}

type counter int

func (c *counter) Append(Commit) error { *c++; return nil }

func TestMisuseIsRefusedAndLeavesTheLogUsable(t *testing.T) {
	rec := record(t, t.TempDir(), 10, Options{})
	for _, s := range []*bus.Step{{}, blobStep(10, nil), blobStep(12, nil), {Messages: []bus.Message{{Seq: 11}, {Seq: 13}}}} {
		require.ErrorContains(t, rec.Append(s), "numbered from 11")
	}
	require.ErrorContains(t, rec.Keyframe(keyframeAt(9)), "keyframe of seq 9")
	rec.add(3)
	rec.seal()
	require.ErrorIs(t, rec.Append(blobStep(rec.seq+1, nil)), ErrClosed)
	require.ErrorIs(t, rec.Seal(keyframeAt(rec.seq)), ErrClosed)
	rec.Attempt(0, &bus.Message{})
	rec.Finished()
	require.NoError(t, errors.Join(rec.Sync(), rec.Close()))
	require.Equal(t, rec.steps, stepsOf(t, open(t, rec.path), 0))
}

func TestAFullDiskStopsTheWriterAndHarmsNothing(t *testing.T) {
	d, failed, acked := newFaultyDisk(seeded(1)), make(chan error, 2), uint64(0)
	d.capacity = 10_000
	rec := record(t, t.TempDir(), 0, Options{
		Disk: d, Failed: func(err error) { failed <- err }, Committed: func(b block.Block) { acked = b.Last },
	})
	rec.play(1, 5, 2)
	require.NoError(t, rec.Append(blobStep(rec.seq+1, noise(d.capacity))))
	for _, err := range []error{rec.Sync(), <-failed, rec.Append(blobStep(rec.seq+2, nil)), rec.Seal(keyframeAt(rec.seq + 1))} {
		require.ErrorIs(t, err, syscall.ENOSPC)
		require.ErrorContains(t, err, "free some space")
		require.ErrorContains(t, err, rec.dir)
	}
	require.Equal(t, rec.seq, acked)
	r, err := fromBytes(d.logs(true)[0])
	require.NoError(t, err)
	require.Equal(t, rec.steps, stepsOf(t, r, 0))
}

func TestAReadOnlyFolderIsRefusedAndStillReads(t *testing.T) {
	if runtime.GOOS == "windows" || os.Geteuid() == 0 {
		t.Skip("a folder's mode does not bind this user")
	}
	rec := record(t, t.TempDir(), 0, Options{}).play(1, 1, 5).seal()
	require.NoError(t, os.Chmod(rec.dir, 0o500))
	defer os.Chmod(rec.dir, 0o700) //nolint:errcheck // the clean-up reports it
	_, err := Create(rec.dir, eventlog.Header{}, keyframeAt(rec.seq), Options{})
	require.ErrorIs(t, err, fs.ErrPermission)
	require.ErrorContains(t, err, "make it writable")
	require.Equal(t, rec.steps, stepsOf(t, open(t, rec.path), 0))
}

type readOnlyDisk struct{ RealDisk }

func (readOnlyDisk) Open(string, int) (File, error) { return nil, fs.ErrPermission }

func TestAFailedStartLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	_, err := Create(dir, eventlog.Header{}, keyframeAt(0), Options{Disk: readOnlyDisk{}})
	require.ErrorContains(t, err, "make it writable")
	_, err = Create(dir, eventlog.Header{Game: string(make([]byte, maxHeader))}, keyframeAt(0), Options{})
	require.ErrorContains(t, err, "shorten")
	require.Empty(t, namesIn(t, dir))
}

func namesIn(t *testing.T, dir string) []string {
	names, err := fs.Glob(os.DirFS(dir), "*")
	require.NoError(t, err)
	return names
}

func TestKeyframesAreFrequentYetASmallShare(t *testing.T) {
	for size, atLeast := range map[int]int{100: 8, 16_000: 10} {
		f := newFeed(t, Options{NoSync: true})
		spent := 0
		for f.seq < 100_000 {
			for range 1000 {
				f.next()
			}
			if f.must(f.Sync()); f.KeyframeDue() {
				f.must(f.Keyframe(&records.Keyframe{Seq: f.seq, Records: []state.Record{{State: noise(size)}}}))
				require.False(t, f.KeyframeDue())
				spent += size
			}
		}
		require.NoError(t, f.Close())
		info := open(t, f.path).Info()
		require.Greater(t, info.Keyframes, atLeast)
		require.Less(t, spent, int(info.Bytes)/differenceShare+size)
		require.Less(t, info.Bytes, int64(48*info.Messages), "even if every block was compressed in a hurry")
	}
}

func TestALongSessionRollsOver(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{MaxSize: 4000})
	cell, sessions := rec.Running(), map[string]bool{}
	for range 40 {
		sessions[rec.Session()] = true
		if rec.commit(4); rec.KeyframeDue() {
			require.NoError(t, rec.Keyframe(keyframeAt(rec.seq)))
		}
	}
	require.Same(t, cell, rec.Running())
	sessions[rec.seal().Session()] = true

	paths, err := Sessions(rec.dir)
	require.NoError(t, err)
	require.Greater(t, len(paths), 4)
	require.Len(t, namesIn(t, rec.dir), len(sessions))
	var steps []bus.Step
	parent, next := "", sessionOf(paths[0])
	for _, path := range paths {
		r := open(t, path)
		require.Equal(t, []any{parent, next, next + logExt, true}, []any{r.Header().Parent, r.Header().Session, filepath.Base(path), r.Info().Sealed})
		k, err := r.Keyframe(r.Info().FirstSeq - 1)
		require.NoError(t, err)
		require.Equal(t, keyframeAt(r.Info().FirstSeq-1), k)
		steps, parent, next = append(steps, stepsOf(t, r, 0)...), next, r.Info().Next
	}
	require.Empty(t, next)
	require.Equal(t, rec.steps, steps)
}

func TestIdleWritersTakeLittleMemoryAndDisk(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pools let go at the second
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const writers = 200
	before, blob := heap(), noise(5000)
	for range writers {
		rec := record(t, t.TempDir(), 0, Options{})
		require.NoError(t, errors.Join(rec.Append(blobStep(1, blob)), rec.Sync()))
		require.Less(t, len(rec.bytes()), 64<<10)
	}
	require.Less(t, (heap()-before)/writers, int64(8<<10))
}

func TestAStepOrKeyframeThatNoReaderWouldAcceptStopsTheWriter(t *testing.T) {
	if rounds(0, 1) == 0 {
		t.Skip("it takes six gigabytes; set REPRISE_SOAK=1")
	}
	huge := make([]byte, block.MaxWeight)
	for _, add := range []func(*recording) error{
		func(r *recording) error { return r.Append(blobStep(r.seq+1, huge)) },
		func(r *recording) error { return r.Seal(&records.Keyframe{Seq: r.seq, Machine: huge}) },
	} {
		rec := record(t, t.TempDir(), 0, Options{}).play(1, 1, 3)
		require.ErrorContains(t, add(rec), "the limit is 3072 MiB")
		require.Error(t, rec.Close())
		require.Equal(t, rec.steps, stepsOf(t, open(t, rec.path), 0))
	}
}
