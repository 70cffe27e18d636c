package client_test

import (
	"bytes"
	"context"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/server"
	"github.com/reprise/reprise/internal/testkit/hosttest"
	"github.com/reprise/reprise/lifecycle"
)

// These tests are about a client that must be told of what it has lost.

func logsOf(t *testing.T, dir string) []string {
	logs, err := filepath.Glob(filepath.Join(dir, "sessions", "*.rlog"))
	require.NoError(t, err)
	return logs
}

// requireTold requires an error that is not the end of the test's patience.
func requireTold(t *testing.T, err error, text string) {
	t.Helper()
	require.ErrorContains(t, err, text)
	require.NotErrorIs(t, err, context.DeadlineExceeded)
}

func TestSenderCarriesOnWhenTheLogWithItsInputsIsPruned(t *testing.T) {
	for name, inputs := range map[string][]int{"all were applied": {1, 2, 3}, "one was refused": {1, 2, 9, 3}} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(keepOneVariable, "1")
			dir := t.TempDir()
			locate, restart := startHost(t, dir)
			between := newNetwork(t, dir)
			ctx, c := within(t), connect(t, "", client.Options{Locate: between.locate})

			between.deaf.Store(true)
			for _, n := range inputs {
				require.NoError(t, client.Send(c, Count, n))
			}
			awaitCount(t, connect(t, "", client.Options{Locate: locate}), 3)
			restart()
			require.Len(t, logsOf(t, dir), 1)
			between.cut()

			countUp(t, c, 4, 100)
			if err := c.Flush(ctx); len(inputs) == 3 {
				require.NoError(t, err)
			} else {
				requireTold(t, err, "no longer has")
			}
			assert.NoError(t, Count.Call(ctx, c, 101))
		})
	}
}

// crowd has the host hear of as many other streams as it remembers.
func crowd(t *testing.T, node *reprise.Node) {
	c := connect(t, node.URL(), client.Options{})
	for i := range 4096 {
		require.NoError(t, c.Relay(t.Context(), bus.Message{Kind: bus.KindEvent, Topic: "a.b", Stream: strconv.Itoa(i), N: 1}))
	}
	require.NoError(t, c.Flush(t.Context()))
}

func TestClientThatTheHostHasForgottenNeverAppliesTwice(t *testing.T) {
	dir := t.TempDir()
	node, between := open(t, reprise.Options{Dir: dir, NoSync: true}), newNetwork(t, dir)
	ctx, idle, cutOff := within(t), connect(t, node.URL(), client.Options{}), connect(t, "", client.Options{Locate: between.locate})
	require.NoError(t, Count.Call(ctx, idle, 1))
	between.deaf.Store(true)
	countUp(t, cutOff, 2, 2)
	awaitCount(t, node, 2)
	crowd(t, node)
	between.cut()

	requireTold(t, cutOff.Flush(ctx), "whether it applied them")
	countUp(t, idle, 3, 5000)
	assert.NoError(t, idle.Flush(ctx))
	requireCounts(ctx, t, idle, 5000)
}

// stoppedHost takes no more inputs, but is still connected.
type stoppedHost struct{ *hosttest.Host }

func (stoppedHost) Submit([]bus.Message) error { return bus.ErrRefused.Withf("the game has stopped") }

func TestGuestThatIsTooLateToJoinIsToldAndDoesNotWait(t *testing.T) {
	_, err := reprise.Join(&lifecycle.Game{Name: "guard"}, reprise.GuestOptions{URL: serve(t, stoppedHost{hosttest.New()}, ""), Patience: -1, Logger: quiet})
	assert.ErrorIs(t, err, bus.ErrRefused)
	assert.ErrorContains(t, err, "the game has stopped")
}

func TestGuestThatJoinsDuringQuitIsRefusedAndDoesNotWait(t *testing.T) {
	node := open(t, reprise.Options{})
	ctx, c := within(t), connect(t, node.URL(), client.Options{})
	call := func(topic, payload string) {
		_, err := c.Call(ctx, bus.Message{Topic: topic, Data: []byte(payload)})
		require.NoError(t, err)
	}
	call("lifecycle.join", `{"process": "slow", "barriers": ["save"]}`) // which holds the quit up
	require.NoError(t, client.Send(c, lifecycle.Quit, bus.None{}))
	call("record.list", "{}")

	_, err := reprise.Join(&lifecycle.Game{Name: "guard"}, reprise.GuestOptions{URL: node.URL(), Patience: -1, Logger: quiet})
	assert.ErrorIs(t, err, bus.ErrRefused)
	assert.ErrorContains(t, err, "the game is quitting")
	call("lifecycle.leave", `{"process": "slow"}`)
}

func TestFlushAndCloseReportARefusalThatComesLater(t *testing.T) {
	ctx, c := within(t), connect(t, open(t, reprise.Options{}).URL(), client.Options{})
	missing := lifecycle.SlotRequest{Slot: "missing"}
	require.NoError(t, client.Send(c, lifecycle.LoadSave, missing))
	assert.ErrorContains(t, c.Flush(ctx), "missing")

	for n := 1; n <= 2000; n++ {
		require.NoError(t, client.Send(c, Await, bus.None{}))
		require.NoError(t, client.Send(c, Count, n))
	}
	assert.NoError(t, c.Flush(ctx), "each of those replies came later, and none is a refusal")

	require.NoError(t, client.Send(c, lifecycle.LoadSave, missing))
	assert.ErrorContains(t, c.Close(), "missing")
}

func TestCallEndsWhenTheHostQuitsOwingItsReply(t *testing.T) {
	node := open(t, reprise.Options{})
	ctx, c := within(t), connect(t, node.URL(), client.Options{Patience: -1})
	_, err := c.Call(ctx, bus.Message{Topic: "lifecycle.join", Data: []byte(`{"process": "purse", "barriers": [], "handles": [{"topic": "purse.add", "kind": "command"}]}`)})
	require.NoError(t, err)
	add := bus.NewCommand[int]("purse", "add") // which that process never answers
	adds, called := client.Subscribe(ctx, c, add, client.Now), make(chan error)
	go func() { called <- add.Call(ctx, c, 1) }()
	for _, err := range adds {
		require.NoError(t, err)
		break
	}
	require.NoError(t, node.Close())
	requireTold(t, <-called, "before it replied")
}

func TestFlushEndsWhenACrashedHostComesBackWithoutAReplyThatItOwed(t *testing.T) {
	for name, variable := range map[string]string{"in a new game": newGameVariable, "as a new version": versionVariable} {
		t.Run(name, func(t *testing.T) {
			locate, restart := startHost(t, t.TempDir())
			ctx, c := within(t), connect(t, "", client.Options{Locate: locate})
			require.NoError(t, client.Send(c, Await, bus.None{}))
			require.NoError(t, Move.Call(ctx, c, motion{})) // so the first is on disk
			t.Setenv(variable, "2")
			restart()
			requireTold(t, c.Flush(ctx), "before it replied")
		})
	}
}

func TestWhoeverHadHeardALogThatIsLostIsTold(t *testing.T) {
	move := func(log string) error { return os.Rename(log, filepath.Join(t.TempDir(), "moved")) }
	damage := func(log string) error { return os.WriteFile(log, bytes.Repeat([]byte("?"), 1000), 0o600) }
	for name, test := range map[string]struct {
		lose   func(log string) error
		playOn int
		told   string
	}{
		"it is moved, and the new log is shorter":   {move, 0, "gone back"},
		"it is moved, and the new log grows longer": {move, 200, "gone back"},
		"it is damaged, and set aside":              {damage, 0, "damaged"},
	} {
		playOn := test.playOn
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, open(t, reprise.Options{Dir: dir}).Close())
			locate, restart := startHost(t, dir)
			between := newNetwork(t, dir)
			ctx, c := within(t), connect(t, "", client.Options{Locate: between.locate})
			guest, err := reprise.Join(&lifecycle.Game{Name: "guard"}, reprise.GuestOptions{Dir: dir, Logger: quiet})
			require.NoError(t, err)

			counts, stop := iter.Pull2(client.Subscribe(ctx, c, Counted, client.Now))
			defer stop()
			countUp(t, c, 1, 50)
			var last client.Received[int]
			for last.Payload < 50 {
				last, err, _ = counts()
				require.NoError(t, err)
			}
			require.NoError(t, c.Flush(ctx))
			idle, stop := iter.Pull2(client.Subscribe(ctx, c, Counted, client.Now))
			defer stop()

			between.deaf.Store(true)
			logs := logsOf(t, dir)
			restart(func() { require.NoError(t, test.lose(logs[len(logs)-1])) })
			other := connect(t, "", client.Options{Locate: locate})
			countUp(t, other, 1, playOn)
			require.NoError(t, other.Flush(ctx))
			between.cut()

			_, err, _ = counts()
			requireTold(t, err, test.told)
			_, err, _ = idle()
			requireTold(t, err, test.told)
			select {
			case <-guest.Done():
				assert.Error(t, guest.Wait())
			case <-ctx.Done():
				t.Fatal("the guest hears nothing, and has no error")
			}
			countUp(t, c, playOn+1, playOn+1)
			requireTold(t, c.Flush(ctx), "had confirmed")
			assert.NoError(t, Count.Call(ctx, c, playOn+2), "the sender goes on")
		})
	}
}

func TestSubscriptionFromASeqThatTheGameHasNotReachedFails(t *testing.T) {
	ctx, c := within(t), connect(t, open(t, reprise.Options{}).URL(), client.Options{})
	for _, err := range c.Steps(ctx, 1_000_000) {
		requireTold(t, err, "gone back")
	}
}

func TestPasswordMayHoldAComma(t *testing.T) {
	for _, password := range []string{"a,b", "12,b,c"} {
		good := must(url.Parse(serve(t, hosttest.New(), password)))
		for _, list := range []string{
			"nats://owner:" + password + "@" + good.Host,
			"nats://owner:" + strings.ReplaceAll(password, ",", "%2C") + "@" + good.Host,
			good.String() + ", " + good.String(),
		} {
			c, err := client.Connect(list, client.Options{})
			require.NoError(t, err, list)
			assert.NoError(t, c.Close())
		}
	}
}

// serve returns the URL of a host whose owner has that password.
func serve(t *testing.T, host gateway.Host, password string) string {
	mount, err := hosttest.Server(t, server.Options{}).Mount("", server.MountOptions{Password: password})
	require.NoError(t, err)
	served, err := gateway.Serve(mount.Conn(), host, gateway.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, served.Close()) })
	return mount.URL()
}
