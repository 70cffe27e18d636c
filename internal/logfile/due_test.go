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
