// Package gateway puts a game on a NATS server. It turns what clients publish
// into inputs, and durable blocks into publications and the feed. The Go client
// shares its names for batches and the feed, which docs/protocol.md describes.
package gateway

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/internal/watch"
)

const (
	// What may wait in each of the host's subscriptions. The embedded server
	// holds publishers back long before; on a stock server the excess is lost.
	maxWaitingMessages = 1_000_000
	maxWaitingBytes    = 256 << 20

	flushTimeout = 10 * time.Second
)

// Host is the game behind a gateway. Its methods are called from several
// goroutines. It validates topics, payloads, kinds and access by Message.Source.
type Host interface {
	// Submit takes inputs, in order, that want no reply. It blocks while the
	// host is behind, keeps no reference, and itself reports refusals. An error
	// means a gap in a stream, or that the host takes no more inputs.
	Submit(inputs []bus.Message) error
	// Request is Submit for one input. It calls reply once, from any
	// goroutine, after the step is on disk and published.
	Request(in bus.Message, reply func(bus.Reply))
	// Position returns how far one of a source's streams has got, and Seq the last
	// seq that the host has given out. Neither need be on disk yet.
	Position(source, stream string) Position
	Seq() uint64
	// Blocks yields the durable history, from the block that holds seq from.
	Blocks(from uint64) iter.Seq2[block.Block, error]
	// Status returns what a status request is answered with, as JSON.
	Status() any
}

// Options configure a [Gateway]. The zero value serves a new game in the default namespace.
type Options struct {
	Namespace string
	LastSeq   uint64       // the last seq that is already durable
	Logger    *slog.Logger // nil discards

	// Interest reports whether anybody subscribes to a subject, so that the
	// gateway can skip what nobody would hear. If nil, it publishes everything.
	Interest func(subject string) bool

	// Flush, if set, is called for each poll of the feed. It returns once the steps
	// are durable whose commit was put off because nobody had [Gateway.Heard] them.
	Flush func()

	// Watches, if set, serves watches. Whoever owns it closes it before the gateway.
	Watches *watch.Hub
	// Listens, if set, is an Interest that any goroutine may ask. A watch ends when nobody listens to it.
	Listens func(subject string) bool
	// Describe, if set, returns the game's description, or the part that is open to players.
	Describe func(forPlayers bool) any
	// Present has the players that a recovered game takes to be connected.
	Present []string
	// InferPresence takes a player to be present while it is heard from. It is for a server that does not tell of connections.
	InferPresence bool

	// Players is the connection on which to hear the players. If nil, it is the gateway's own.
	Players *natsgo.Conn

	// PlayerRate is how many inputs a second one player may keep up, and
	// PlayerBurst how many it may send at once. The excess gets 429. Zero means
	// [DefaultPlayerRate] and [DefaultPlayerBurst].
	PlayerRate  float64
	PlayerBurst int
}

// Gateway connects one host to NATS.
type Gateway struct {
	id       string // tells it from one that it has replaced, which may not know that yet
	conn     *natsgo.Conn
	host     Host
	subjects protocol.Subjects
	log      *slog.Logger

	feed      *feed
	publisher *publisher
	listeners listeners
	flush     func()
	describe  func(forPlayers bool) any
	receipts  receipts
	uploads   uploads
	watchers  *watchers
	guests    *guests
	presence  presence

	batchLanes, playerLanes *lanes
	rates, watchRates       *playerRates // apart, so that a backlog of inputs keeps no watch from beginning
	patient                 sync.Map     // the latest reply subject of each input that waits for its rate

	publishing sync.Mutex // guards the publisher, the decoder and the tip
	decoder    block.Decoder
	tip        Mark

	started       time.Time
	subscriptions []*natsgo.Subscription
	refused       atomic.Uint64
	warnings      *rate.Limiter // so that a flood of bad messages is not a flood of warnings
	close         func() error
}

// Serve starts to hand inputs to host. The connection stays the caller's, to
// close after the gateway.
func Serve(conn *natsgo.Conn, host Host, o Options) (*Gateway, error) {
	subjects, err := protocol.SubjectsOf(o.Namespace)
	if err != nil {
		return nil, err
	}
	g := &Gateway{
		id:         rand.Text()[:12],
		conn:       conn,
		host:       host,
		subjects:   subjects,
		log:        cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		feed:       newFeed(host, o.LastSeq),
		publisher:  newPublisher(conn, subjects, o.Interest),
		listeners:  listeners{routes: newPublisher(conn, subjects, o.Interest)},
		flush:      o.Flush,
		describe:   o.Describe,
		receipts:   receipts{byStream: map[string][]*awaited{}},
		uploads:    uploads{byName: map[string]*upload{}},
		rates:      newPlayerRates(o),
		watchRates: newPlayerRates(o),
		watchers:   newWatchers(o),
		tip:        Mark{Seq: o.LastSeq},
		started:    time.Now(),
		warnings:   rate.NewLimiter(1, 20),
	}
	g.batchLanes, g.playerLanes = newLanes(g.feed.closed), newLanes(g.feed.closed)
	g.close = sync.OnceValue(g.stop)
	g.guests = newGuests(g.watchers.open)
	if o.Watches != nil {
		o.Watches.ReachGuests(g.askGuest)
	}
	g.startPresence(o)

	players, owners := &inbox{Gateway: g, prefix: subjects.Players()}, &inbox{Gateway: g, prefix: subjects.In()}
	err = g.subscribe(cmp.Or(o.Players, conn), subjects.PlayerIn("*")+">", players.receivePlayers)
	if err == nil && o.Players != nil {
		err = o.Players.FlushTimeout(flushTimeout)
	}
	err = errors.Join(err,
		g.subscribe(conn, subjects.Batch(), g.receiveBatch),
		g.subscribe(conn, subjects.Status(), g.answerStatus),
		g.subscribe(conn, subjects.Feed(), g.answerPoll),
		g.subscribe(conn, subjects.In()+">", owners.receiveOwners),
		conn.Publish(subjects.Started(), nil),
		conn.FlushTimeout(flushTimeout),
	)
	if err != nil {
		g.unsubscribe()
		return nil, fmt.Errorf("serve namespace %q: %w", subjects, err)
	}
	go g.keepPulse()
	return g, nil
}

// keepPulse lets the players' rates tell a frozen process from an idle one.
func (g *Gateway) keepPulse() {
	for tick := time.Tick(pulseEvery); ; {
		select {
		case <-tick:
			now := time.Since(g.started).Seconds()
			g.rates.pulse(now)
			g.watchRates.pulse(now)
		case <-g.feed.closed:
			return
		}
	}
}

func (g *Gateway) subscribe(conn *natsgo.Conn, subject string, handler natsgo.MsgHandler) error {
	sub, err := conn.Subscribe(subject, handler)
	if err != nil {
		return err
	}
	g.subscriptions = append(g.subscriptions, sub)
	return sub.SetPendingLimits(maxWaitingMessages, maxWaitingBytes)
}

func (g *Gateway) unsubscribe() {
	for _, sub := range g.subscriptions {
		_ = sub.Unsubscribe() // fails only if the connection is closed, which unsubscribes too
	}
}

// Publish puts a durable block on the feed, and its messages on their
// subjects. Call it for each block in order. It never waits for a subscriber.
func (g *Gateway) Publish(b block.Block) {
	g.publishing.Lock()
	defer g.publishing.Unlock()
	g.feed.add(b)
	g.publisher.startBlock()
	var done []*awaited
	for step, err := range g.decoder.Steps(b) {
		if err == nil {
			g.tip, done = MarkOf(step), g.receipts.add(step, done)
			err = g.publisher.publish(step)
		}
		if err != nil {
			g.warn("could not publish a step", "block", b.First, "error", err)
		}
	}
	for _, a := range done {
		g.sendReceipt(a.replyTo, &a.Receipt)
	}
}

// Refused counts the messages that never reached the host, and whose senders
// could not be told.
func (g *Gateway) Refused() uint64 { return g.refused.Load() }

// Close lets the feed's readers fetch the last blocks, stops taking inputs, and
// flushes what was published. It does not wait for a call into the host that is
// under way.
func (g *Gateway) Close() error { return g.close() }

func (g *Gateway) stop() error {
	g.feed.close()
	g.unsubscribe()
	g.watchers.stop()
	return g.conn.FlushTimeout(flushTimeout)
}

func (g *Gateway) answerStatus(msg *natsgo.Msg) {
	if g.wantsReply(msg) {
		g.answerWith(msg, g.host.Status())
	}
}

// answerWith answers a request that is not logged.
func (g *Gateway) answerWith(msg *natsgo.Msg, answer any) {
	data, err := json.Marshal(answer)
	if err == nil {
		err = valid.Payload(data)
	}
	if err != nil {
		g.refuse(msg, bus.ErrFailed.Withf("the answer: %v", err))
		return
	}
	g.reply(msg.Reply, bus.Reply{Data: data})
}
