package main

import (
	"bytes"
	"context"
	"iter"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/client"
)

var busRows = []row{
	{"bus-plain", "Plain NATS publisher to plain subscriber, logged and synced", perSecond, 2.5, plainSides},
	{"bus-client", "Go client: command, handler, event, sync, second client", perSecond, 8, func(t *trial) []side {
		n := t.size(200_000, 500_000)
		return []side{
			ours(func(t *trial) float64 {
				node := t.open(horde.Game(monsters))
				took, last := clientToClient(t, node.URL(), n)
				node.expectDurable(last)
				node.finish(t)
				return rate(n, took)
			}),
			unsyncedStream(n),
			aside("JetStream, fast batch publishing, not synced", func(t *trial) float64 { return streamToConsumer(t, stream.publishFast, n) }),
			aside("JetStream, hand-packed batches, not synced", func(t *trial) float64 { return packedToConsumer(t, n) }),
		}
	}},
	{"ack", "One command at a time, median latency", microseconds, 1.2, func(t *trial) []side { return ackSides(t.size(1000, 5000)) }},
}

func plainSides(t *trial) []side {
	n := t.size(200_000, 500_000)
	return []side{ours(func(t *trial) float64 { return plainToPlain(t, n) }), unsyncedStream(n)}
}

func ackSides(n int) []side {
	return []side{
		ours(func(t *trial) float64 { return callOneByOne(t, n) }),
		peer("JetStream, synced", func(t *trial) float64 { return publishOneByOne(t, n) }),
	}
}

const sightedSubject = "app.horde.sighted"

// payloads holds the JSON of each order.
var payloads = sync.OnceValue(func() (all [][]byte) {
	for _, m := range commands(orders) {
		all = append(all, m.Data)
	}
	return all
})

// sightings yields n events.
func sightings(n int) iter.Seq[letter] {
	all := payloads()
	return func(yield func(letter) bool) {
		for i := range n {
			if !yield(letter{sightedSubject, all[i%distinct]}) {
				return
			}
		}
	}
}

func expectSighting(i int, data []byte) {
	expect("the event arrived in order and unchanged", bytes.Equal(data, payloads()[i%distinct]), true)
}

func plainToPlain(t *trial, n int) float64 {
	node, ctx, events := t.open(horde.Game(monsters)), t.context(), sightings(n)
	publisher, subscriber := t.plain(node.URL()), t.plain(node.URL())
	done, arrived, last := make(chan struct{}), 0, uint64(0)
	subscription := must(subscriber.Subscribe(sightedSubject, func(m *nats.Msg) {
		expectSighting(arrived, m.Data)
		if arrived++; arrived == n {
			last = must(strconv.ParseUint(m.Header.Get("Reprise-Seq"), 10, 64))
			close(done)
		}
	}))
	check(subscription.SetPendingLimits(-1, -1))
	check(subscriber.Flush())
	took := timed(func() {
		for l := range events {
			check(publisher.Publish(l.subject, l.data))
		}
		await(ctx, done)
	})
	node.expectDurable(last)
	expect("events that the game heard", must(horde.Sightings.Call(ctx, node, struct{}{})), n)
	node.finish(t)
	return rate(n, took)
}

// clientToClient sends n commands to a new game of horde, and reads their events
// in a second client. It returns how long that took, and the last event's seq.
func clientToClient(t *trial, url string, n int) (took time.Duration, last uint64) {
	model, want := horde.Monsters(monsters), make([]horde.Motion, n)
	for i := range want {
		o := &orders[i%distinct]
		want[i] = model[o.Monster].Apply(o.Motion)
	}
	sender, ctx := t.connect(url), t.context()
	events := client.Subscribe(ctx, t.connect(url), horde.Moved, client.Now)
	took = timed(func() {
		var sending sync.WaitGroup
		defer sending.Wait()
		sending.Go(func() { sendOrders(ctx, sender, n) })
		arrived := 0
		for event, err := range events {
			check(err)
			expect("the event", event.Payload, want[arrived])
			if arrived, last = arrived+1, event.Seq; arrived == n {
				break
			}
		}
	})
	return took, last
}

func sendOrders(ctx context.Context, c *client.Client, n int) {
	for i := range n {
		o := &orders[i%distinct]
		check(client.Send(c, horde.Move.To(o.To), o.Motion))
	}
	check(c.Flush(ctx))
}

func unsyncedStream(n int) side {
	return peer("JetStream, not synced", func(t *trial) float64 { return streamToConsumer(t, stream.publish, n) })
}

// streamToConsumer returns the rate at which n events reach an ordered consumer.
func streamToConsumer(t *trial, publish publisher, n int) float64 {
	s, ctx, events := t.startStream(false, jetstream.NoCompression), t.context(), sightings(n)
	wait := s.consume(t, n, jetstream.PullMaxMessages(window), expectSighting)
	return rate(n, timed(func() {
		publish(s, ctx, events)
		wait()
	}))
}

// packedToConsumer is streamToConsumer with many events in each message.
func packedToConsumer(t *trial, n int) float64 {
	s, ctx, batches, arrived := t.startStream(false, jetstream.NoCompression), t.context(), packed(sightings(n)), 0
	wait := s.consume(t, n/packSize, jetstream.PullMaxMessages(64), func(_ int, batch []byte) {
		for data := range unpacked(batch) {
			expectSighting(arrived, data)
			arrived++
		}
	})
	took := timed(func() {
		s.publish(ctx, batches)
		wait()
	})
	expect("events that arrived", arrived, n)
	return rate(n, took)
}

func callOneByOne(t *trial, n int) float64 {
	node, ctx := t.open(horde.Game(monsters)), t.context()
	c, before := t.connect(node.URL()), node.Status().Seq
	latency := medianLatency(n, func(i int) { check(horde.Move.To(orders[i].To).Call(ctx, c, orders[i].Motion)) })
	node.expectDurable(before + 2*uint64(n))
	node.finish(t)
	return micros(latency)
}

func publishOneByOne(t *trial, n int) float64 {
	s, ctx, all := t.startStream(true, jetstream.NoCompression), t.context(), payloads()
	latency := medianLatency(n, func(i int) { must(s.js.Publish(ctx, "app.horde.move", all[i])) })
	expect("messages in the stream", s.length(ctx), n)
	return micros(latency)
}

func medianLatency(n int, call func(i int)) time.Duration {
	latencies := make([]time.Duration, n)
	timed(func() {
		for i := range latencies {
			start := time.Now()
			call(i)
			latencies[i] = time.Since(start)
		}
	})
	return median(latencies)
}
