package nodetest

import (
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/lifecycle"
)

type usage struct{ heapKiB, goroutines, files int }

func measureUsage() usage {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	files, _ := os.ReadDir("/dev/fd")
	return usage{int(memory.HeapAlloc >> 10), runtime.NumGoroutine(), len(files)}
}

// A host, a guest and passing clients add entries, change scenes, save and load for ten minutes.
func TestALongSessionUsesNoMoreThanAShortOne(t *testing.T) {
	if rounds(0, 1) == 0 {
		t.Skip("set REPRISE_SOAK=1")
	}
	dir := t.TempDir()
	node := open(t, ledger, reprise.Options{Dir: dir})
	join(t, dir)
	round := func(t *testing.T) { // a subtest, so that its cleanups do not pile up
		c, err := client.Connect(node.URL(), client.Options{})
		require.NoError(t, err)
		defer c.Close()
		last := book(t, c).Last["test"]
		for n := range 2000 {
			require.NoError(t, client.Send(c, ledgertest.Add, ledgertest.Entry{By: "test", N: last + n + 1}))
		}
		for _, scene := range []string{"back", "front"} {
			call(t, c, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: scene})
		}
		call(t, c, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "soak"})
		call(t, c, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "soak"})
		requireBalanced(t, c)
		time.Sleep(100 * time.Millisecond)
	}
	var minutes []usage
	for minute := range 10 {
		for end := time.Now().Add(time.Minute); time.Now().Before(end); {
			require.True(t, t.Run("round", round))
		}
		minutes = append(minutes, measureUsage())
		t.Logf("minute %d, seq %d: %+v", minute+1, node.Status().Seq, minutes[minute])
	}
	early, late := minutes[2], minutes[9]
	assert.LessOrEqual(t, late.heapKiB, early.heapKiB+8<<10)
	assert.LessOrEqual(t, late.goroutines, early.goroutines+10)
	assert.LessOrEqual(t, late.files, early.files+4)
}
