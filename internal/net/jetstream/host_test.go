package jetstream_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/savestore"
)

var otherWriter = natsgo.Header{"Reprise-Writer": {"other"}}

// The host keeps its lease in the next two tests, so that the fence alone stops it.

func TestAFencedHostCannotCommit(t *testing.T) {
	c, h, dir := startServer(t), newHistory(t), t.TempDir()
	host := c.lead(dir)
	w := h.begin(dir, logfile.Options{Replica: host})
	h.play(w, 2)
	c.publish("fence", otherWriter, "")

	step := h.noise(10)
	require.NoError(t, w.Append(&step))
	require.ErrorIs(t, w.Close(), jetstream.ErrDeposed)
	assert.Equal(t, h.seq, h.acked.Load())
	assert.ErrorIs(t, context.Cause(host.Term()), jetstream.ErrDeposed)
	h.requireIn(dir)
	host.Close()
	other := t.TempDir()
	c.lead(other)
	h.requireIn(other)
}

func TestAFencedHostCannotOverwriteASave(t *testing.T) {
	c, dir := startServer(t), t.TempDir()
	old := c.lead(dir)
	require.NoError(t, old.Saves().Write(slot(t, "auto", "first"), 0))
	c.publish("fence", otherWriter, "")
	require.ErrorIs(t, old.Saves().Write(slot(t, "auto", "stale"), 0), jetstream.ErrDeposed)
	old.Close()

	next := c.lead(t.TempDir())
	assert.Equal(t, map[string]string{"auto": "first"}, marks(t, next.Saves()))
	require.NoError(t, next.Saves().Write(slot(t, "auto", "newer"), 0))
	store, err := c.api().ObjectStore(t.Context(), "reprise-saves-app")
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		objects, _ := store.List(t.Context(), js.ListObjectsShowDeleted())
		return len(objects) == 1
	}, patience, 10*time.Millisecond, "the replaced and the stale object are removed")
	next.Close()
	assert.Equal(t, map[string]string{"auto": "newer"}, marks(t, c.lead(dir).Saves()), "nor when it is the host again")
}

func TestASaveThatTheClusterRefusesChangesNothing(t *testing.T) {
	c, dir := startServer(t), t.TempDir()
	host := c.lead(dir)
	require.NoError(t, host.Saves().Write(slot(t, "auto", "kept"), 0))
	require.NoError(t, savestore.New(dir).Write(slot(t, "imported", "kept"), 0))
	c.reconfigure("OBJ_reprise-saves-app", func(config *js.StreamConfig) { config.MaxMsgSize = 1000 })

	require.ErrorContains(t, host.Saves().Write(slot(t, "auto", "refused"), 2), "to the cluster")
	assert.Equal(t, map[string]string{"auto": "kept", "imported": "kept"}, marks(t, host.Saves()))
	assert.NoError(t, host.Term().Err(), "the game goes on")
}

func TestACommitWhoseAcknowledgementIsLostCountsOnce(t *testing.T) {
	t.Parallel()
	c, h, dir := startServer(t), newHistory(t), t.TempDir()
	relayed, relay := c.throughRelay()
	host := relayed.lead(dir)
	w := h.begin(dir, logfile.Options{Replica: host})
	stream, err := c.api().Stream(t.Context(), "reprise-log-app")
	require.NoError(t, err)
	before := stream.CachedInfo().State.LastSeq

	relay.deaf.Store(true)
	go func() {
		defer relay.cut()
		assert.Eventually(t, func() bool {
			_, err := stream.GetMsg(t.Context(), before+1)
			return err == nil && relay.lost.Load() > 0
		}, patience, time.Millisecond)
	}()
	h.play(w, 2)
	require.NoError(t, w.Close())
	host.Close()
	info, err := stream.Info(t.Context())
	require.NoError(t, err)
	assert.GreaterOrEqual(t, info.State.LastSeq, before+2)
	other := t.TempDir()
	c.lead(other)
	h.requireIn(other)
}

func TestAHostOutlivesALapseOnlyIfNobodyTookOver(t *testing.T) {
	t.Parallel()
	c, h, dir := startServer(t), newHistory(t), t.TempDir()
	c.options.Lease = 500 * time.Millisecond
	relayed, relay := c.throughRelay()
	host := relayed.lead(dir)
	w := h.begin(dir, logfile.Options{Replica: host})
	bucket, err := c.api().KeyValue(t.Context(), "reprise-lease-app")
	require.NoError(t, err)
	lapse := func() {
		relay.deaf.Store(true)
		require.Eventually(t, func() bool { _, err := bucket.Get(t.Context(), "host"); return err != nil }, patience, time.Millisecond)
	}

	lapse()
	relay.cut()
	h.play(w, 1)

	lapse()
	c.publish("fence", otherWriter, "") // a host that has come and gone
	relay.cut()
	require.Eventually(t, func() bool { return host.Term().Err() != nil }, patience, time.Millisecond)
	assert.ErrorIs(t, context.Cause(host.Term()), jetstream.ErrDeposed)
}

func TestOnlyWhatNobodyHearsIsSkipped(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, jetstream.Config("app"))
	h, dir := newHistory(t), t.TempDir()
	host := c.lead(dir)
	w := h.begin(dir, logfile.Options{Replica: host})
	commit := func() { h.commit(w, h.noise(64<<10)) }
	_, err := c.api().CreateStream(t.Context(), js.StreamConfig{Name: "mine", Subjects: []string{"app.stored.>"}})
	require.NoError(t, err)
	var subscriptions []*natsgo.Subscription
	for i, url := range strings.Split(c.options.URL, ",") {
		conn, err := natsgo.Connect(url)
		require.NoError(t, err)
		defer conn.Close()
		sub, err := conn.SubscribeSync(fmt.Sprintf("app.server%d.*", i))
		require.NoError(t, err)
		subscriptions = append(subscriptions, sub)
	}
	hears := func(subject string, messages uint64) bool {
		host.Publishing(block.Block{First: 1, Last: messages})
		return host.Interest(subject)
	}
	for _, subject := range []string{"app.server0.x", "app.server1.x", "app.server2.x", "app.stored.x"} {
		require.Eventually(t, func() bool { commit(); return hears(subject, 1000) }, patience, time.Millisecond, subject)
	}
	assert.False(t, hears("app.other.x", 1000))
	commit()
	assert.False(t, hears("app.other.x", 2), "it was asked during the commit")
	late, err := host.Conn().SubscribeSync("app.other.x")
	require.NoError(t, err)
	subscriptions = append(subscriptions, late)
	commit()
	assert.True(t, hears("app.other.x", 1000))
	assert.True(t, hears("app.small.x", 2), "a small block is not worth a question")
	for _, sub := range subscriptions {
		delivered, _, _ := sub.Pending()
		assert.Zero(t, delivered, "the question reached a subscriber")
	}
}

func TestAFencedHostCannotSweepAwayItsSuccessorsUpload(t *testing.T) {
	c := startServer(t)
	old := c.lead(t.TempDir())
	c.publish("fence", otherWriter, "")
	store, err := c.api().ObjectStore(t.Context(), "reprise-saves-app")
	require.NoError(t, err)
	_, err = store.PutString(t.Context(), "2-1", "not yet in a catalog")
	require.NoError(t, err)

	jetstream.Sweep(old.Saves())
	assert.ErrorIs(t, context.Cause(old.Term()), jetstream.ErrDeposed)
	content, err := store.GetString(t.Context(), "2-1")
	require.NoError(t, err)
	assert.Equal(t, "not yet in a catalog", content)
}

func TestAHostThatGetsNoAnswerDoesNotWaitOutItsLeaseToClose(t *testing.T) {
	t.Parallel()
	relayed, relay := startServer(t).throughRelay()
	relayed.options.Lease = 2 * patience
	host := relayed.lead(t.TempDir())
	relay.deaf.Store(true)
	closed := make(chan struct{})
	go func() { defer close(closed); host.Close() }()
	select {
	case <-closed:
	case <-time.After(patience):
		t.Fatal("it is still waiting")
	}
}
