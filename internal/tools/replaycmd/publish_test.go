package replaycmd

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/net/protocol"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/replay"
)

const patience = time.Minute

// publish plays a recording until the test ends, and returns its URL.
func publish(t *testing.T, args ...any) string {
	out, in := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer in.Close()
		status <- execute(t.Context(), sound, nil, in, io.Discard, words(append([]any{"replay", "publish", "--hold"}, args...)))
	}()
	t.Cleanup(func() { assert.Zero(t, <-status) })
	url, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(url)
}

func TestPublishPlaysARecordingToClients(t *testing.T) {
	dir, seqs := adventure(t)
	dir = cave.Rerecord(t, sound, dir, cave.Cadence{}) // one block, which the range has to cut
	url := publish(t, dir, "--from", seqs[0], "--to", seqs[2], "--speed", 2)
	conn, err := natsgo.Connect(url)
	require.NoError(t, err)
	defer conn.Close()
	sub, err := conn.SubscribeSync("app.cave.*")
	require.NoError(t, err)

	for want, err := range cave.Open(t, dir).Messages(t.Context(), replay.Filter{From: seqs[0], To: seqs[2]}) {
		require.NoError(t, err)
		got, err := sub.NextMsg(patience)
		require.NoError(t, err)
		assert.Equal(t, []string{fmt.Sprint(want.Seq), want.Subject(), string(want.Data)}, []string{got.Header.Get(protocol.HeaderSeq), got.Subject, string(got.Data)})
	}
	answer, err := conn.Request("app.cave.look", nil, patience)
	require.NoError(t, err)
	assert.JSONEq(t, `{"x":2,"health":960,"asker":"owner"}`, string(answer.Data))
	refusal, err := conn.Request("app.cave.walk", nil, patience)
	require.NoError(t, err)
	assert.NotNil(t, protocol.ErrorOf(refusal))
	follower, err := client.Connect(url, client.Options{})
	require.NoError(t, err)
	defer follower.Close()
	for step, err := range follower.Steps(t.Context(), seqs[1]) {
		require.NoError(t, err)
		assert.Equal(t, seqs[2]-1, step.LastSeq(), "a Go client catches up from the feed")
		break
	}
	for reply, err := range follower.Watch(t.Context(), bus.Message{Topic: "cave.look"}) {
		require.NoError(t, err)
		assert.Equal(t, answer.Data, reply.Data)
		break
	}
	pending, _, err := sub.Pending()
	require.NoError(t, err)
	assert.Zero(t, pending)
}

func TestAWatchFollowsARecordingAsItPlays(t *testing.T) {
	dir, seqs := adventure(t)
	watcher, err := client.Connect(publish(t, dir, "--from", seqs[0], "--to", seqs[2]), client.Options{})
	require.NoError(t, err)
	defer watcher.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	last := run(t, sound, "replay", "ask", dir, "--at", seqs[2], "app.cave.look", "--json").out
	for reply, err := range watcher.Watch(ctx, bus.Message{Topic: "cave.look"}) {
		require.NoError(t, err)
		then := run(t, sound, "replay", "ask", dir, "--at", reply.Seq, "app.cave.look", "--json").out
		if assert.JSONEq(t, then, string(reply.Data)); then == last {
			break
		}
	}
}

func TestATapesBlocksAreTheSameFromAnySeq(t *testing.T) {
	dir, seqs := adventure(t)
	log := cave.Open(t, cave.Rerecord(t, sound, dir, cave.Cadence{}))
	tape, err := newTape(nil, log, seqs[1], seqs[2], minSpeed)
	require.NoError(t, err)
	next, blocks := uint64(1), 0
	for whole, err := range tape.Blocks(1) {
		require.NoError(t, err)
		require.Equal(t, next, whole.First)
		next, blocks = whole.Last+1, blocks+1
		for again, err := range tape.Blocks(whole.Last) {
			require.NoError(t, err)
			require.Equal(t, whole.Frame, again.Frame)
			break
		}
	}
	assert.Equal(t, log.Info().LastSeq, next-1)
	assert.Greater(t, blocks, 3)
}
