package reprise

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// slowDisk is the real disk, except that a test can hold its syncs open.
type slowDisk struct {
	logfile.RealDisk
	hold atomic.Pointer[heldSync]
}

type heldSync struct {
	entered chan struct{}
	enter   sync.Once
	release chan struct{}
}

// holdSyncs makes every sync wait until the function that it returns is called.
func (d *slowDisk) holdSyncs(t *testing.T) (entered <-chan struct{}, release func()) {
	h := &heldSync{entered: make(chan struct{}), release: make(chan struct{})}
	d.hold.Store(h)
	release = sync.OnceFunc(func() { close(h.release) })
	t.Cleanup(release)
	return h.entered, release
}

func (d *slowDisk) Open(path string, flag int) (logfile.File, error) {
	file, err := d.RealDisk.Open(path, flag)
	return slowFile{file, d}, err
}

type slowFile struct {
	logfile.File
	disk *slowDisk
}

func (f slowFile) Sync() error {
	if h := f.disk.hold.Load(); h != nil {
		h.enter.Do(func() { close(h.entered) })
		<-h.release
	}
	return f.File.Sync()
}

type bell struct{ Rung int }

var (
	ring = bus.NewCommand[bus.None]("bell", "ring")
	rang = bus.NewEvent[bus.None]("bell", "rang")
)

// belfry is a game whose one command raises an event and starts a task.
func belfry(t *testing.T, o Options, task func()) *Node {
	echo := lifecycle.NewTask("echo", func(context.Context, bus.None) (bus.None, error) { task(); return bus.None{}, nil })
	game := &lifecycle.Game{
		Name: "belfry",
		Types: []lifecycle.Type{lifecycle.Define[bell]("bell",
			lifecycle.Raises(rang),
			lifecycle.OnDone(echo, func(*bell, *lifecycle.Context, bus.None, error) error { return nil }),
			lifecycle.Handle(ring, func(b *bell, ctx *lifecycle.Context, _ bus.None) error {
				b.Rung++
				rang.Raise(ctx, bus.None{})
				echo.Start(ctx, bus.None{})
				return nil
			}))},
		Setup: func(ctx *lifecycle.Context) error { lifecycle.Register(ctx, state.IDFor("bell"), &bell{}); return nil },
	}
	o.Logger = slog.New(slog.DiscardHandler)
	node, err := Open(game, o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, node.Close()) })
	return node
}

func TestNoReplyPublicationOrFeedBlockLeavesBeforeItsSync(t *testing.T) {
	disk := new(slowDisk)
	node := belfry(t, Options{Dir: t.TempDir(), disk: disk}, func() {})
	conn, err := natsgo.Connect(node.URL())
	require.NoError(t, err)
	defer conn.Close()
	listen := func(subject string) *natsgo.Subscription {
		subscription, err := conn.SubscribeSync(subject)
		require.NoError(t, err)
		return subscription
	}
	replies, events := listen("_INBOX.replies"), listen("app.bell.rang")
	require.NoError(t, conn.Flush())
	next := node.Status().Seq + 1
	feed := func() []byte {
		blocks, err := conn.Request("_reprise.app.feed", fmt.Appendf(nil, `{"from":%d,"wait_ms":1}`, next), processtest.Patience)
		require.NoError(t, err)
		return blocks.Data
	}

	entered, release := disk.holdSyncs(t)
	request := &natsgo.Msg{Subject: "app.bell.ring", Reply: replies.Subject, Header: natsgo.Header{"Nats-Msg-Id": {"once"}}}
	stepped := make(chan struct{})
	node.Observe(func(step *bus.Step) {
		if step.Input().Topic == lifecycle.GetStatus.Topic() {
			close(stepped)
		}
	})
	require.NoError(t, conn.PublishMsg(request))
	require.NoError(t, conn.PublishMsg(request)) // a resend must wait too
	require.NoError(t, conn.Publish("app.lifecycle.get", nil))
	<-stepped
	<-entered

	// Whatever the host has sent by now is ahead of these on each connection.
	assert.Empty(t, feed())
	require.NoError(t, node.wire.mount.Conn().Flush())
	require.NoError(t, conn.Flush())
	for _, subscription := range []*natsgo.Subscription{replies, events} {
		early, _, err := subscription.Pending()
		require.NoError(t, err)
		require.Zero(t, early, "%s got a message before the sync", subscription.Subject)
	}
	assert.Less(t, node.Status().DurableSeq, next)

	release()
	for _, subscription := range []*natsgo.Subscription{replies, replies, events} {
		_, err := subscription.NextMsg(processtest.Patience)
		require.NoError(t, err)
	}
	assert.NotEmpty(t, feed())
}

// In a bubble, Wait returns only when every goroutine of the node has done all that it can.
func TestNoTaskOrSaveRunsBeforeItsSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ran atomic.Bool
		dir, disk := t.TempDir(), new(slowDisk)
		node := belfry(t, Options{Dir: dir, Offline: true, disk: disk}, func() { ran.Store(true) })
		slot := savestore.New(dir).Path("early")

		entered, release := disk.holdSyncs(t)
		require.NoError(t, ring.Call(t.Context(), node, bus.None{}))
		save, err := lifecycle.WriteSave.Message(lifecycle.SaveRequest{Slot: "early"})
		require.NoError(t, err)
		require.NoError(t, node.Send(save))
		<-entered
		synctest.Wait()
		assert.False(t, ran.Load(), "the task ran before the sync")
		assert.NoFileExists(t, slot)

		release()
		synctest.Wait()
		assert.True(t, ran.Load())
		assert.FileExists(t, slot)
	})
}
