package server_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/net/server"
	"github.com/reprise/reprise/internal/testkit/hosttest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

// atGate counts the publishers that are parked in a gate, in the given state and
// function. It returns 0 if any goroutine of a gate is doing something else, since
// that one may yet let them through. Go takes all the stacks at one instant.
func atGate(state, function string) (waiting int) {
	stacks := make([]byte, 8<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if !strings.Contains(stack, "server.(*gate).") {
			continue
		}
		first, _, _ := strings.Cut(stack, "\n")
		if !strings.Contains(first, "["+state) || !strings.Contains(stack, function) {
			return 0
		}
		waiting++
	}
	return waiting
}

// blocked counts the publishers that cannot go on until their host does.
func blocked() int { return atGate("select", "semaphore.(*Weighted).Acquire") }

// admitted waits until each sender's one message has either reached the host's
// connection or is blocked at the gate, and returns how many have reached it.
func admitted(t *testing.T, mount *server.Mount, senders int) (arrived int) {
	require.Eventually(t, func() bool {
		arrived = int(mount.Conn().Stats().InMsgs)
		return arrived+blocked() == senders
	}, hosttest.Timeout, poll)
	return arrived
}

// flood sends four windows' worth of inputs to a host that takes none, and returns
// once the gate has blocked it. The channel tells when it has sent them all.
func flood(t *testing.T, g *hosttest.Game) (inputs int, sent <-chan error) {
	message := fmt.Appendf(nil, "PUB app.test.x 4000\r\n1%3999s\r\n", "")
	inputs = 4 * server.InboxWindow / len(message)
	w, done := dial(t, g, protocol.Owner, g.OwnerPassword()), make(chan error, 1)
	go func() {
		_, err := w.Write(bytes.Repeat(message, inputs))
		done <- err
	}()
	arrived := func() int { return int(g.Mount.Conn().Stats().InBytes) }
	require.Eventually(t, func() bool { return blocked() == 1 || arrived() > 2*server.InboxWindow }, hosttest.Timeout, poll)
	require.LessOrEqual(t, arrived(), 2*server.InboxWindow, "bytes let in for a host that takes nothing")
	return inputs, done
}

// stopHost keeps the host from taking inputs until resume is called, or the test ends.
func stopHost(t *testing.T, g *hosttest.Game) (resume func()) {
	g.Hold.Lock()
	resume = sync.OnceFunc(g.Hold.Unlock)
	t.Cleanup(resume)
	return resume
}

func TestPublisherWaitsForAHostThatIsBehind(t *testing.T) {
	srv := hosttest.Server(t, server.Options{})
	g, other := hosttest.On(t, srv, gateway.Options{}), hosttest.On(t, srv, gateway.Options{Namespace: "other"})

	resume := stopHost(t, g)
	inputs, sent := flood(t, g)
	assert.Zero(t, hosttest.Code(other.Owner(t).Ask("other.test.x", "")), "another game goes on")
	assert.Zero(t, hosttest.Code(g.Owner(t).Ask(g.Subjects.Status(), "")), "so does what is not an input")
	resume()

	require.NoError(t, <-sent)
	assert.Eventually(t, func() bool { return g.Seq() == uint64(inputs) }, hosttest.Timeout, poll)
}

func TestManyLongMessagesDoNotOverflowAHostThatIsBehind(t *testing.T) {
	for _, subject := range []string{"app.test.x", "_reprise.app.in.test.x"} {
		mount, err := hosttest.Server(t, server.Options{}).Mount("", server.MountOptions{})
		require.NoError(t, err)
		behind, catchUp := context.WithCancel(t.Context())
		var handled atomic.Int32
		inbox, err := mount.Conn().Subscribe("_reprise.app.>", func(*natsgo.Msg) { <-behind.Done(); handled.Add(1) })
		require.NoError(t, errors.Join(err, inbox.SetPendingLimits(-1, -1), mount.Conn().Flush()))

		const senders = 100
		long := make([]byte, bus.MaxPayload)
		var sending sync.WaitGroup
		for i := range senders {
			conn := hosttest.Connect(t, mount.URL())
			sending.Go(func() { assert.NoError(t, conn.Publish(subject, long)) })
			if i == 0 { // the host is behind only once it has a message
				admitted(t, mount, 1)
			}
		}
		assert.Equal(t, server.InboxWindow/len(long), admitted(t, mount, senders), subject)
		catchUp()
		sending.Wait()
		assert.Eventually(t, func() bool { return handled.Load() == senders }, hosttest.Timeout, poll)
	}
}

func TestLongMessagesThatEndTogetherDoNotOverflowTheHost(t *testing.T) {
	g := hosttest.On(t, hosttest.Server(t, server.Options{}), gateway.Options{})
	send := func(pipe net.Conn, text string) {
		_, err := io.WriteString(pipe, text)
		require.NoError(t, err)
	}
	senders := make([]net.Conn, 48)
	for i := range senders {
		pipe := g.Server.Pipe()
		t.Cleanup(func() { _ = pipe.Close() })
		require.NoError(t, pipe.SetWriteDeadline(time.Now().Add(hosttest.Timeout)))
		go func() { _, _ = io.Copy(io.Discard, pipe) }()
		send(pipe, connectLine(protocol.Owner, g.OwnerPassword()))
		send(pipe, fmt.Sprintf("PUB app.test.x %d\r\n%s", bus.MaxPayload, strings.Repeat("1", bus.MaxPayload)))
		send(pipe, "\r") // so the payload has passed the gate while the host is idle
		senders[i] = pipe
	}

	resume := stopHost(t, g)
	for _, pipe := range senders {
		send(pipe, "\n")
	}
	assert.LessOrEqual(t, admitted(t, g.Mount, len(senders)), len(senders)/2)
	resume()
	assert.Eventually(t, func() bool { return g.Seq() == uint64(len(senders)) }, hosttest.Timeout, poll)
}

func TestBatchDoesNotWaitBehindAFloodOfPlainInputs(t *testing.T) {
	g := hosttest.On(t, hosttest.Server(t, server.Options{}), gateway.Options{})
	stopHost(t, g)
	flood(t, g)
	assert.Equal(t, bus.ErrBadPayload.Code, hosttest.Code(g.Owner(t).Ask(g.Subjects.Batch(), "")), "the gateway has read it")
}

func TestPlayerDoesNotWaitBehindAFloodOfPlainInputs(t *testing.T) {
	g := hosttest.On(t, hosttest.Server(t, server.Options{}), gateway.Options{})
	stopHost(t, g)
	flood(t, g)
	assert.Equal(t, bus.ErrBadPayload.Code, hosttest.Code(g.Player(t, "ann").Ask(g.Subjects.PlayerIn("ann")+"a.b.c", "")), "the gateway has read it")
}

func TestInputWaitsForAGatewayThatIsStarting(t *testing.T) {
	mount, err := hosttest.Server(t, server.Options{}).Mount("", server.MountOptions{})
	require.NoError(t, err)
	require.NoError(t, hosttest.Connect(t, mount.URL()).Publish("app.test.early", nil))
	require.Eventually(t, func() bool { return atGate("sleep", "time.Sleep") == 1 }, hosttest.Timeout, poll, "the input waits at the gate")

	host := hosttest.New()
	served, err := gateway.Serve(mount.Conn(), host, gateway.Options{})
	require.NoError(t, err)
	defer served.Close()
	assert.Eventually(t, func() bool { return host.Seq() == 1 }, hosttest.Timeout, poll)
}

func TestStalledSubscriberIsCutOffAndTheOthersGetEverything(t *testing.T) {
	var log processtest.Output
	g := hosttest.On(t, hosttest.Server(t, server.Options{Logger: log.Logger()}), gateway.Options{})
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
