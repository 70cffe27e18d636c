package main

import (
	"context"
	"encoding/binary"
	"iter"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	// window is how many messages a JetStream publisher or consumer has in flight.
	window = 4096
	// packSize is how many messages go into a hand-packed batch.
	packSize = 1000
)

// stream is a JetStream stream of every subject under app, in files.
type stream struct {
	url, dir string
	js       jetstream.JetStream // the publisher's
}

// startStream starts a server of the version that Reprise embeds, in this process, on loopback.
func (t *trial) startStream(syncAlways bool, compression jetstream.StoreCompression) stream {
	dir := t.dir()
	s := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true,
		JetStream: true, StoreDir: dir, SyncAlways: syncAlways,
	}))
	s.Start()
	t.cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	expect("the peer's server is ready", s.ReadyForConnections(patience), true)
	js := t.jetStream(s.ClientURL())
	must(js.CreateStream(t.context(), jetstream.StreamConfig{Name: "app", Subjects: []string{"app.>"}, Compression: compression, AllowBatchPublish: true}))
	return stream{s.ClientURL(), dir, js}
}

// plain opens a plain NATS connection.
func (t *trial) plain(url string) *nats.Conn {
	conn := must(nats.Connect(url, nats.NoReconnect()))
	t.cleanup(conn.Close)
	return conn
}

func (t *trial) jetStream(url string) jetstream.JetStream {
	return must(jetstream.New(t.plain(url), jetstream.WithPublishAsyncMaxPending(window),
		jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) { check(err) })))
}

// publisher is a way to put letters in a stream. It returns how many messages they took.
type publisher func(stream, context.Context, iter.Seq[letter]) int

// publishFast sends letters as one batch of JetStream's own, of which the server acknowledges one in many.
func (s stream) publishFast(ctx context.Context, letters iter.Seq[letter]) (count int) {
	batch := must(jetstreamext.NewFastPublisher(s.js, jetstreamext.WithFastPublisherErrorHandler(check),
		jetstreamext.FastPublishFlowControl{Flow: packSize, MaxOutstandingAcks: window / packSize, AckTimeout: patience}))
	for l := range letters {
		must(batch.Add(l.subject, l.data))
		count++
	}
	must(batch.Close(ctx))
	return count
}

func (s stream) publishPacked(ctx context.Context, letters iter.Seq[letter]) int {
	return s.publish(ctx, packed(letters))
}

// publish sends letters without waiting, and then waits until all are acknowledged.
func (s stream) publish(ctx context.Context, letters iter.Seq[letter]) (count int) {
	for l := range letters {
		must(s.js.PublishAsync(l.subject, l.data, jetstream.WithStallWait(patience)))
		count++
	}
	select {
	case <-s.js.PublishAsyncComplete():
	case <-ctx.Done():
		check(ctx.Err())
	}
	return count
}

func (s stream) length(ctx context.Context) int {
	return int(must(s.js.Stream(ctx, "app")).CachedInfo().State.Msgs)
}

// consume passes the stream's first n messages to take, in order, over a second
// connection. It returns at once, with a function that waits for the last one.
func (s stream) consume(t *trial, n int, limit jetstream.PullConsumeOpt, take func(i int, data []byte)) (wait func()) {
	ctx, done, i := t.context(), make(chan struct{}), 0
	consumer := must(t.jetStream(s.url).OrderedConsumer(ctx, "app", jetstream.OrderedConsumerConfig{}))
	t.cleanup(must(consumer.Consume(func(m jetstream.Msg) {
		take(i, m.Data())
		if i++; i == n {
			close(done)
		}
	}, limit)).Stop)
	return func() { await(ctx, done) }
}

func await(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
	case <-ctx.Done():
		check(ctx.Err())
	}
}

// packed joins letters into batches, each payload after its length.
func packed(letters iter.Seq[letter]) iter.Seq[letter] {
	return func(yield func(letter) bool) {
		var batch []byte
		n := 0
		for l := range letters {
			batch = append(binary.AppendUvarint(batch, uint64(len(l.data))), l.data...)
			if n++; n%packSize == 0 {
				if !yield(letter{"app.batch", batch}) {
					return
				}
				batch = make([]byte, 0, cap(batch))
			}
		}
		expect("messages left over from the last batch", n%packSize, 0)
	}
}

func unpacked(batch []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(batch) > 0 {
			size, n := binary.Uvarint(batch)
			if !yield(batch[n : n+int(size)]) {
				return
			}
			batch = batch[n+int(size):]
		}
	}
}
