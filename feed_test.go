package reprise

import (
	"context"
	"errors"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/client"
)

// The feed's first pieces come from the history, where packed blocks are sealed anew, and its last from memory.
func TestAReaderCatchesUpFromTheHistoryIntoTheBlocksInMemory(t *testing.T) {
	s := startShift(t, quarrySize{tiles: 1 << 16}, Options{CaptureEveryStep: true})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	c, err := client.Connect(s.URL(), client.Options{})
	require.NoError(t, err)
	defer c.Close()
	conn, err := natsgo.Connect(s.URL())
	require.NoError(t, err)
	defer conn.Close()
	_, err = conn.SubscribeSync("app.quarry.dig") // a listener makes the feed keep blocks in memory
	require.NoError(t, errors.Join(err, conn.Flush()))
	_, err = c.Last(ctx)
	require.NoError(t, err)
	for i := range 300 {
		require.NoError(t, dig.Call(ctx, s, i))
		for s.Status().DurableSeq < s.Status().Seq { // Sync would hurry the block, as the history does
			s.now.Add(int64(time.Second))
			time.Sleep(time.Millisecond)
		}
	}
	next, last := uint64(1), s.Status().Seq
	for step, err := range c.Steps(ctx, 1) {
		require.NoError(t, err)
		require.Equal(t, next, step.Input().Seq)
		if next = step.LastSeq() + 1; next > last {
			break
		}
	}
}
