package client_test

import (
	"context"
	"iter"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/lifecycle"
)

func TestOneOrderAcrossSubjectsAndWaysOfSending(t *testing.T) {
	ctx, c := within(t), connect(t, open(t, reprise.Options{}).URL(), client.Options{})
	for n := 1; n <= 5000; n++ {
		switch {
		case n%1000 == 0:
			require.NoError(t, Count.Call(ctx, c, n))
		case n%3 == 0:
			require.NoError(t, client.Send(c, Nudge, n))
		default:
			require.NoError(t, client.Send(c, Count, n))
		}
	}
	require.NoError(t, c.Flush(ctx))
	requireCounts(ctx, t, c, 5000)
}

func TestRefusalsKeepTheirCodes(t *testing.T) {
	ctx, c := within(t), connect(t, open(t, reprise.Options{}).URL(), client.Options{})
	for _, bad := range []struct {
		in   bus.Message
		want *bus.Error
	}{
		{bus.Message{Topic: "counter.count", Data: []byte("{")}, bus.ErrBadPayload},
		{bus.Message{Topic: "Main Menu.open"}, bus.ErrBadPayload},
		{bus.Message{Topic: "counter.counted", Data: []byte("1")}, bus.ErrForbidden},
		{bus.Message{Topic: "lifecycle.tick"}, bus.ErrForbidden},
		{bus.Message{Topic: "counter.unknown"}, bus.ErrNoHandler},
		{bus.Message{Topic: "counter.count", Data: []byte("7")}, bus.ErrRefused},
		{bus.Message{Topic: "counter.count", Data: make([]byte, bus.MaxPayload+1)}, bus.ErrTooLarge},
	} {
		_, err := c.Call(ctx, bad.in)
		assert.ErrorIs(t, err, bad.want, bad.in.Topic)
	}
	assert.NoError(t, c.Flush(ctx), "a Call has reported its own refusal")
	assert.NoError(t, Count.Call(ctx, c, 1))
}

func TestFlushReportsRefusalsOnce(t *testing.T) {
	ctx, c := within(t), connect(t, open(t, reprise.Options{}).URL(), client.Options{})
	for _, n := range []int{1, 5, 2, 6} {
		require.NoError(t, client.Send(c, Count, n))
	}
	err := c.Flush(ctx)
	assert.ErrorIs(t, err, bus.ErrRefused)
	assert.ErrorContains(t, err, "refused 2 inputs")
	assert.ErrorContains(t, err, "got 5 after 1")
	assert.NoError(t, c.Flush(ctx))

	require.Error(t, client.Send(c, bus.NewEvent[int]("counter", "*"), 3))
	assert.NoError(t, c.Flush(ctx), "an invalid input is not sent")
}

func TestConcurrentCallsGetTheirOwnAnswersOfAnySize(t *testing.T) {
	ctx, c := within(t), connect(t, open(t, reprise.Options{}).URL(), client.Options{})
	var calls sync.WaitGroup
	for i := range 200 {
		size := i
		if i%25 == 0 {
			size = bus.MaxPayload - 2 - i
		}
		calls.Go(func() {
			answer, err := Repeat.Call(ctx, c, size)
			assert.NoError(t, err)
			assert.Equal(t, size, len(answer))
		})
	}
	calls.Wait()
}

func TestDeferredReplyHoldsUpNothingElse(t *testing.T) {
	ctx, c := within(t), connect(t, open(t, reprise.Options{}).URL(), client.Options{Name: "bot"})
	awaits := client.Subscribe(ctx, c, Await, client.Now)
	replies := make(chan bus.Reply)
	go func() {
		reply, err := c.Call(ctx, bus.Message{Topic: Await.Topic()})
		assert.NoError(t, err)
		replies <- reply
	}()
	for await, err := range awaits {
		require.NoError(t, err)
		assert.Equal(t, "client:bot", await.Message.Source)
		require.NoError(t, Count.Call(ctx, c, 1))
		assert.Equal(t, bus.Reply{Seq: await.Seq, Data: []byte("1")}, <-replies)
		break
	}
}

func TestSaveLoadAndQuitAreAnswered(t *testing.T) {
	node := open(t, reprise.Options{})
	ctx, c := within(t), connect(t, node.URL(), client.Options{})
	countUp(t, c, 1, 3)
	require.NoError(t, lifecycle.WriteSave.Call(ctx, c, lifecycle.SaveRequest{Slot: "three"}))
	countUp(t, c, 4, 9)
	require.NoError(t, lifecycle.LoadSave.Call(ctx, c, lifecycle.SlotRequest{Slot: "three"}))
	require.NoError(t, Count.Call(ctx, c, 4))

	status, err := c.Status(ctx)
	require.NoError(t, err)
	assert.Contains(t, string(status), "counter")
	require.NoError(t, lifecycle.Quit.Call(ctx, c, bus.None{}))
	assert.NoError(t, node.Wait())
	assert.NoError(t, c.Close())
}

func TestSubscriptionStartsAtItsSeqOrNow(t *testing.T) {
	ctx, c := within(t), connect(t, open(t, reprise.Options{}).URL(), client.Options{})
	first := func(counts iter.Seq2[client.Received[int], error]) int {
		for count, err := range counts {
			require.NoError(t, err)
			return count.Payload
		}
		return 0
	}
	reply, err := c.Call(ctx, bus.Message{Topic: "counter.count", Data: []byte("1")})
	require.NoError(t, err)
	fromNow := client.Subscribe(ctx, c, Counted, client.Now)
	require.NoError(t, Count.Call(ctx, c, 2))

	assert.Equal(t, 1, first(client.Subscribe(ctx, c, Count, reply.Seq)))
	assert.Equal(t, 1, first(client.Subscribe(ctx, c, Counted, reply.Seq+1)), "from the middle of a step")
	assert.Equal(t, 2, first(client.Subscribe(ctx, c, Count, reply.Seq+1)), "without the start of that step")
	assert.Equal(t, 2, first(fromNow))
}

func TestSubscriptionGoesOnAfterAPayloadOfAnotherType(t *testing.T) {
	ctx, c := within(t), connect(t, open(t, reprise.Options{}).URL(), client.Options{})
	require.NoError(t, client.Send(c, bus.NewEvent[string]("chat", "said"), "hello"))
	require.NoError(t, client.Send(c, bus.NewEvent[int]("chat", "said"), 7))

	next, stop := iter.Pull2(client.Subscribe(ctx, c, bus.NewEvent[int]("chat", "said"), 1))
	defer stop()
	_, err, _ := next()
	assert.ErrorIs(t, err, bus.ErrBadPayload)
	said, err, _ := next()
	require.NoError(t, err)
	assert.Equal(t, 7, said.Payload)
}

func TestReaderThatStopsMissesNothingAndHoldsUpNobody(t *testing.T) {
	const events = 100_000
	node := open(t, reprise.Options{})
	ctx, sender := within(t), connect(t, node.URL(), client.Options{})
	next, stop := iter.Pull2(client.Subscribe(ctx, connect(t, node.URL(), client.Options{}), Counted, client.Now))
	defer stop()

	require.NoError(t, Count.Call(ctx, sender, 1))
	for n := 1; n <= events; n++ {
		if counted, err, _ := next(); err != nil || counted.Payload != n {
			t.Fatalf("want the count %d, got %d, %v", n, counted.Payload, err)
		}
		if n == 1 {
			countUp(t, sender, 2, events)
			require.NoError(t, sender.Flush(ctx))
		}
	}
}

func TestSenderIsSlowedWhileTheGameStandsStill(t *testing.T) {
	const inputs = 50_000 // more than the batches in flight hold
	node := open(t, reprise.Options{})
	ctx, c := within(t), connect(t, node.URL(), client.Options{})
	var sent atomic.Int64
	var sending sync.WaitGroup
	require.NoError(t, node.View(func(*lifecycle.Context) {
		sending.Go(func() {
			for n := 1; n <= inputs; n++ {
				countUp(t, c, n, n)
				sent.Add(1)
			}
		})
		for before := int64(0); before == 0 || sent.Load() > before; time.Sleep(200 * time.Millisecond) {
			before = sent.Load()
		}
		assert.Less(t, sent.Load(), int64(inputs))

		impatient, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, c.Flush(impatient), context.DeadlineExceeded)
	}))
	sending.Wait()
	require.NoError(t, c.Flush(ctx))
	requireCounts(ctx, t, c, inputs)
}

func TestCloseDeliversWhatWasSentAndEndsSubscriptions(t *testing.T) {
	node := open(t, reprise.Options{})
	ctx, c := within(t), connect(t, node.URL(), client.Options{})
	var reading sync.WaitGroup
	reading.Go(func() {
		for _, err := range client.Subscribe(ctx, c, Moved, 1) {
			assert.ErrorIs(t, err, client.ErrClosed)
		}
	})
	countUp(t, c, 1, 500)
	require.NoError(t, c.Close())
	reading.Wait()

	assert.NoError(t, Count.Call(ctx, node, 501))
	assert.ErrorIs(t, client.Send(c, Count, 502), client.ErrClosed)
	_, err := c.Last(ctx)
	assert.ErrorIs(t, err, client.ErrClosed)
}

func TestNamespaceComesFromTheURL(t *testing.T) {
	c := connect(t, open(t, reprise.Options{Namespace: "match-7"}).URL(), client.Options{})
	assert.NoError(t, Count.Call(within(t), c, 1))
}

func TestConnectSaysWhatIsWrongButNotThePassword(t *testing.T) {
	good := open(t, reprise.Options{}).URL()
	parsed, err := url.Parse(good)
	require.NoError(t, err)

	_, err = client.Connect("nats://owner:hunter2@"+parsed.Host, client.Options{})
	assert.ErrorIs(t, err, natsgo.ErrAuthorization)
	_, err = client.Connect(good, client.Options{Name: "my bot"})
	assert.ErrorContains(t, err, `"my bot" is not a valid name`)
	for _, bad := range []string{"", "nats://owner:hunter2@" + strings.Replace(parsed.Host, ":", ":x", 1)} {
		_, err = client.Connect(bad, client.Options{})
		assert.ErrorContains(t, err, "reprise url")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
