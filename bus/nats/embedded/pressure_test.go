package embedded_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/bus/nats/embedded"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/hosttest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

// floodUntilHeld returns how many inputs it began to send, and the rest of the last.
func (w *wire) floodUntilHeld() (sent int, rest []byte) {
	message := fmt.Appendf(nil, "PUB app.test.x 4000\r\n1%3999s\r\n", "")
	for err := error(nil); !errors.Is(err, os.ErrDeadlineExceeded); sent++ {
		if sent == 20_000 || err != nil {
			w.t.Fatalf("the server took %d MB for a host that takes nothing: %v", sent*len(message)>>20, err)
		}
		_ = w.SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
		var n int
		n, err = w.Write(message)
		rest = message[n:]
	}
	return sent, rest
}

func TestPublisherWaitsForAHostThatIsBehind(t *testing.T) {
	server := hosttest.Server(t, embedded.Options{})
	g, other := hosttest.On(t, server, gateway.Options{}), hosttest.On(t, server, gateway.Options{Namespace: "other"})
	w := dial(t, g, protocol.Owner, g.OwnerPassword())

	g.Hold.Lock()
	release := sync.OnceFunc(g.Hold.Unlock)
	defer release()
	sent, rest := w.floodUntilHeld()
	assert.Zero(t, hosttest.Code(other.Owner(t).Ask("other.test.x", "")), "another game goes on")
	assert.Zero(t, hosttest.Code(g.Owner(t).Ask(g.Subjects.Status(), "")), "so does what is not an input")
	release()

	require.NoError(t, w.SetDeadline(time.Now().Add(hosttest.Timeout)))
	w.send(string(rest))
	assert.Eventually(t, func() bool { return g.Seq() == uint64(sent) }, hosttest.Timeout, poll)
}

func TestManyLongMessagesDoNotOverflowAHostThatIsBehind(t *testing.T) {
	for _, subject := range []string{"app.test.x", "_reprise.app.batch"} {
		mount, err := hosttest.Server(t, embedded.Options{}).Mount("", embedded.MountOptions{})
		require.NoError(t, err)
		behind := make(chan struct{})
		var arrived atomic.Int32
		inbox, err := mount.Conn().Subscribe("_reprise.app.>", func(*natsgo.Msg) { <-behind; arrived.Add(1) })
		require.NoError(t, errors.Join(err, inbox.SetPendingLimits(-1, -1), mount.Conn().Flush()))

		const senders = 100
		long := make([]byte, bus.MaxPayload)
		var sending sync.WaitGroup
		for range senders {
			conn := hosttest.Connect(t, mount.URL())
			sending.Go(func() { assert.NoError(t, conn.Publish(subject, long)) })
		}
		for before, now := -1, 0; now == 0 || now > before; time.Sleep(200 * time.Millisecond) {
			before = now
			now, _, _ = inbox.Pending()
		}
		waiting, _, _ := inbox.MaxPending()
		assert.LessOrEqual(t, waiting, 8, subject)
		close(behind)
		sending.Wait()
		assert.Eventually(t, func() bool { return arrived.Load() == senders }, hosttest.Timeout, poll)
	}
}

func TestLongMessagesThatEndTogetherDoNotOverflowTheHost(t *testing.T) {
	g := hosttest.On(t, hosttest.Server(t, embedded.Options{}), gateway.Options{})
	senders := make([]*wire, 48)
	for i := range senders {
		senders[i] = dial(t, g, protocol.Owner, g.OwnerPassword())
		senders[i].send(fmt.Sprintf("PUB app.test.x %d\r\n%s", bus.MaxPayload, strings.Repeat("1", bus.MaxPayload)))
	}
	time.Sleep(200 * time.Millisecond) // lets that arrive, while the host is idle
	arrived := func() uint64 { return g.Mount.Conn().Stats().InMsgs }

	g.Hold.Lock()
	for _, w := range senders {
		w.send("\r\n")
	}
	for before, now := uint64(0), uint64(0); now == 0 || now > before; time.Sleep(200 * time.Millisecond) {
		before, now = now, arrived()
	}
	assert.LessOrEqual(t, arrived(), uint64(len(senders)/2))
	g.Hold.Unlock()
	assert.Eventually(t, func() bool { return g.Seq() == uint64(len(senders)) }, hosttest.Timeout, poll)
}

func TestBatchDoesNotWaitBehindAFloodOfPlainInputs(t *testing.T) {
	g := hosttest.On(t, hosttest.Server(t, embedded.Options{}), gateway.Options{})
	g.Hold.Lock()
	defer g.Hold.Unlock()
	dial(t, g, protocol.Owner, g.OwnerPassword()).floodUntilHeld()
	assert.Equal(t, bus.ErrBadPayload.Code, hosttest.Code(g.Owner(t).Ask(g.Subjects.Batch(), "")), "the gateway has read it")
}

func TestInputWaitsForAGatewayThatIsStarting(t *testing.T) {
	mount, err := hosttest.Server(t, embedded.Options{}).Mount("", embedded.MountOptions{})
	require.NoError(t, err)
	require.NoError(t, hosttest.Connect(t, mount.URL()).Publish("app.test.early", nil))
	time.Sleep(50 * time.Millisecond) // lets it arrive

	host := hosttest.New()
	served, err := gateway.Serve(mount.Conn(), host, gateway.Options{})
	require.NoError(t, err)
	defer served.Close()
	assert.Eventually(t, func() bool { return host.Seq() == 1 }, hosttest.Timeout, poll)
}

func TestStalledSubscriberIsCutOffAndTheOthersGetEverything(t *testing.T) {
	var log processtest.Output
	g := hosttest.On(t, hosttest.Server(t, embedded.Options{Logger: log.Logger()}), gateway.Options{})
	stalled := dial(t, g, protocol.Owner, g.OwnerPassword())
	stalled.send("SUB app.test.big 1\r\nPING\r\n")
	stalled.await("PONG")
	next := g.Owner(t).Listen("app.test.small")

	big := bus.Message{Topic: "test.big", Stream: "s", Data: bytes.Repeat([]byte("1"), bus.MaxPayload)}
	for range 100 {
		big.N++
		require.NoError(t, g.Submit([]bus.Message{big, {Topic: "test.small"}}))
		next()
	}
	assert.Eventually(t, func() bool { return strings.Contains(log.String(), "stopped reading") }, hosttest.Timeout, poll)
	stalled.awaitClose()
}
