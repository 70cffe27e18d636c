package gateway_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/hosttest"
)

// flood publishes events of about 100 bytes, which start with their number, as fast as the server takes them.
func flood(t testing.TB, c *hosttest.Conn, subject string, events int) {
	msg := &natsgo.Msg{Subject: subject, Header: natsgo.Header{protocol.HeaderKind: {"event"}}}
	for i := range events {
		msg.Data = append(strconv.AppendInt(append(msg.Data[:0], '['), int64(i), 10), `,{"entity":"monster-1234","x":123.456,"y":654.321,"heading":123.45,"state":"walking"}]`...)
		if err := c.PublishMsg(msg); err != nil {
			t.Error(err)
			return
		}
	}
	assert.NoError(t, c.FlushTimeout(10*hosttest.Timeout))
}

// watchMemory returns a function that gives the most memory that the process has held since.
func watchMemory() (peak func() uint64) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	debug.FreeOSMemory()
	result := make(chan uint64)
	go func() {
		for most, tick := uint64(0), time.Tick(10*time.Millisecond); ; {
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case result <- most:
				return
			case <-tick:
			}
		}
	}()
	return func() uint64 { return <-result }
}

func TestFloodIsLoggedWholeInBoundedMemory(t *testing.T) {
	const publishers = 8
	each := 10_000
	if os.Getenv("REPRISE_SOAK") == "1" {
		each = 5_000_000 / publishers
	}
	n, peak := openNode(t, reprise.Options{}), watchMemory()
	taken := 0
	n.Observe(func(*bus.Step) { // keeps the host under 200,000 steps a second
		if taken++; taken%1000 == 0 {
			time.Sleep(5 * time.Millisecond)
		}
	})
	var publishing sync.WaitGroup
	for p := range publishers {
		c := n.owner()
		publishing.Go(func() { flood(t, c, fmt.Sprint("app.flood.p", p), each) })
	}
	publishing.Wait()
	n.owner().Ask("app.bank.balance", "")
	most := peak() >> 20
	t.Logf("%d events took %d MiB at most, publishers included", publishers*each, most)
	assert.Less(t, most, uint64(200))

	counts := map[string]int{}
	n.readLog(func(step *bus.Step) {
		if in := step.Input(); strings.HasPrefix(in.Topic, "flood.") {
			if !bytes.HasPrefix(in.Data, fmt.Appendf(nil, "[%d,", counts[in.Topic])) {
				t.Fatalf("%s has %s in place %d", in.Topic, in.Data, counts[in.Topic])
			}
			counts[in.Topic]++
		}
	})
	assert.Equal(t, slices.Repeat([]int{each}, publishers), slices.Collect(maps.Values(counts)))
}

func TestPlainSubscriberThatFallsBehindSeesTheGap(t *testing.T) {
	const events, room = 20_000, 100
	n := openNode(t, reprise.Options{})
	slow, waiting := n.owner(), make(chan *natsgo.Msg, room)
	_, err := slow.ChanSubscribe("app.>", waiting)
	require.NoError(t, err)
	require.NoError(t, slow.FlushTimeout(hosttest.Timeout))

	flood(t, slow, "app.flood.p", events)
	slow.Ask("app.flood.over", "", protocol.HeaderKind, "event")
	var before int
	for range room {
		before, _ = strconv.Atoi((<-waiting).Header.Get(protocol.HeaderSeq))
	}
	slow.Ask("app.bank.deposit", "1")
	after, _ := strconv.Atoi((<-waiting).Header.Get(protocol.HeaderSeq))
	assert.Equal(t, events+1-room, after-before-1, "the gap is exactly what it has missed")
}

func BenchmarkPlainPublisherToPlainSubscriber(b *testing.B) {
	n := openNode(b, reprise.Options{})
	publisher, subscriber := n.owner(), n.owner()
	done, heard := make(chan struct{}), 0
	sub, err := subscriber.Subscribe("app.>", func(*natsgo.Msg) {
		if heard++; heard == b.N {
			close(done)
		}
	})
	require.NoError(b, err)
	require.NoError(b, errors.Join(sub.SetPendingLimits(-1, -1), subscriber.Flush()))
	b.ReportAllocs()
	b.ResetTimer()
	flood(b, publisher, "app.arena.moved", b.N)
	<-done
}
