package logfile

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/records"
)

func TestACommitIsPutOffForNoLongerThanItMayBe(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		commits := make(chan uint64, 100)
		rec := record(t, dir, 0, Options{Disk: newFaultyDisk(seeded(1)), Committed: func(b block.Block) { commits <- b.Last }})
		add := func(at time.Duration, e Entry) {
			rec.seq++
			step := blobStep(rec.seq, nil)
			step.Time = at
			require.NoError(t, rec.AppendEntry(step, e))
		}
		requireAfter := func(wait time.Duration, durable bool) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			var last uint64
			for len(commits) > 0 {
				last = <-commits
			}
			require.Equal(t, durable, last == rec.seq)
		}
		lazy, point := Entry{Within: 5 * time.Second}, func() *records.Keyframe { return pointAt(rec.seq) }

		add(0, lazy) // by the wall clock, from the first step
		requireAfter(4*time.Second, false)
		add(0, lazy)
		requireAfter(time.Second, true)

		add(0, lazy) // by the logged clock
		add(4*time.Second, lazy)
		requireAfter(0, false)
		add(5*time.Second, lazy)
		requireAfter(0, true)

		add(5*time.Second, lazy) // by the step that can wait least, keyframe or not
		add(5*time.Second, Entry{Within: time.Second, Keyframe: point})
		requireAfter(time.Second-1, false)
		requireAfter(1, true)

		for _, hurry := range []func() error{rec.Sync, rec.Flush, func() error { rec.Hurry(); return nil }, rec.Close} {
			for range maxPutOff { // by count
				add(5*time.Second, lazy)
			}
			requireAfter(maxLinger, true)
			add(5*time.Second, lazy)
			requireAfter(time.Second, false)
			require.NoError(t, hurry())
			requireAfter(0, true)
		}
	})
}

func TestEveryMixOfStepsAndRolloversIsCommittedInTime(t *testing.T) {
	for seed := range rounds(20, 500) {
		dir, random := t.TempDir(), seeded(seed)
		synctest.Test(t, func(t *testing.T) {
			rec := record(t, dir, 0, Options{Disk: newFaultyDisk(seeded(seed)), MaxSize: 1, Committed: func(block.Block) { time.Sleep(time.Millisecond) }})
			for range 20 {
				for range 1 + random.IntN(4) {
					rec.seq++
					e, k := Entry{Within: time.Duration(random.IntN(2)) * time.Second}, pointAt(rec.seq)
					if random.IntN(3) == 0 {
						e.Keyframe = func() *records.Keyframe { return k }
					}
					require.NoError(t, rec.AppendEntry(blobStep(rec.seq, noise(500)), e))
					if random.IntN(2) == 0 {
						synctest.Wait()
					}
				}
				time.Sleep(2 * time.Second)
				rec.locked(func() { require.Equal(t, rec.seq, rec.durable, "seed %d", seed) })
			}
		})
	}
}

func TestFlushWaitsForAPutOffCommitThatIsUnderWay(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		gate := make(chan struct{})
		rec := record(t, dir, 0, Options{Disk: newFaultyDisk(seeded(1)), Committed: func(block.Block) { <-gate }})
		defer close(gate)
		require.NoError(t, rec.AppendEntry(blobStep(1, nil), Entry{Within: time.Second}))
		time.Sleep(2 * time.Second)
		flushed := make(chan error, 1)
		go func() { flushed <- rec.Flush() }()
		synctest.Wait()
		require.Empty(t, flushed)
		gate <- struct{}{}
		require.NoError(t, <-flushed)
	})
}
