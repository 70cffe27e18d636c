// Package client connects a Go program to a running game.
//
//	c, err := client.Connect(url, client.Options{Name: "bot"})
//	...
//	err = Move.Call(ctx, c, Left)             // a command, and its reply
//	board, err := Get.Call(ctx, c, bus.None{}) // a query
//	err = client.Send(c, Move, Left)          // batched, without waiting
//	for moved, err := range client.Subscribe(ctx, c, Moved, client.Now) { ... }
//
// What one client sends is applied in the order of sending, once each, also
// across a lost connection, a crash of the host or a standby's takeover. What it
// reads comes in log order with no gap, from any seq. A client that sends faster
// than the game runs is slowed, and one that reads slowly costs the game nothing.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/valid"
)

const (
	connectPatience = 5 * time.Second // for a server that answers, but has no host yet
	closePatience   = 5 * time.Second // for the inputs that are on their way at Close
)

var (
	// ErrClosed is returned by a client that was closed.
	ErrClosed = errors.New("the client is closed")
	// ErrHostGone is returned by a client that has run out of [Options.Patience].
	ErrHostGone = errors.New("the game's host is gone")
)

// Options configure a client. The zero value works.
type Options struct {
	// Name makes the client's inputs come from "client:NAME" in the log. It
	// need not be unique. The default is "go".
	Name string
	// Guest makes them come from "guest:NAME". See [Client.Relay]. A guest follows
	// its inputs on the feed, so Flush reports no refusals, and Close does not flush.
	Guest bool

	// Namespace is the game's. The default is the one in the owner's
	// credential, or else [bus.DefaultNamespace].
	Namespace string

	// Locate returns the URL for each attempt to reconnect, and for the first
	// connection if Connect is given none. It finds a host that restarts on
	// another port or with another password:
	//
	//	Locate: func() (string, error) { return reprise.URL(dir) }
	Locate func() (string, error)

	// Patience is how long the client tries to reconnect before everything
	// fails with [ErrHostGone]. Zero means one minute, and a negative
	// one has no end.
	Patience time.Duration

	// Credentials is the path of a .creds file or of an NKey seed, for a cluster
	// that takes no password.
	Credentials string

	TLS    *tls.Config  // for a tls:// or wss:// URL; nil trusts the system's roots
	Logger *slog.Logger // hears of reconnections; nil discards
}

// Client is a connection to one game. It is a [bus.Caller], and safe for concurrent use.
type Client struct {
	options Options
	url     string
	player  *url.Userinfo // nil for the owner
	source  string
	log     *slog.Logger
	outbox  *outbox
	ledger  *ledger

	alive   context.Context // its cause says why the client has stopped
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	close   func() error

	mu       sync.Mutex
	link     *link
	relinked chan struct{} // closed when link is replaced
}

// Connect returns once the game's host has answered. The URL is the one that
// `reprise url` prints, or those of a cluster's servers with commas between them.
func Connect(url string, o Options) (*Client, error) {
	c, err := newClient(url, nil, o)
	if err != nil {
		return nil, err
	}
	// The seqs and notes of a batch's receipt must fit in one message, beside its answers.
	c.outbox = newOutbox(gateway.PieceSize(c.link.conn) / (gateway.MaxPiece / gateway.MaxBatchInputs))
	c.ledger = &ledger{owing: make(chan struct{}, 1), callsOnly: o.Guest, stream: c.outbox.stream, owed: map[uint64]chan<- outcome{}}
	c.running.Go(c.collect)
	c.running.Go(c.stayLinked)
	c.running.Go(c.deliver)
	return c, nil
}

// newClient returns a client that has its first link, and no goroutines yet.
func newClient(address string, player *url.Userinfo, o Options) (*Client, error) {
	o.Name = cmp.Or(o.Name, "go")
	if err := bus.CheckName("client name", o.Name); err != nil {
		return nil, err
	}
	if _, err := protocol.SubjectsOf(o.Namespace); err != nil {
		return nil, err
	}
	c := &Client{
		options:  o,
		url:      address,
		player:   player,
		source:   bus.ClientPrefix + o.Name,
		log:      cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		relinked: make(chan struct{}),
	}
	if o.Guest {
		c.source = bus.GuestPrefix + o.Name
	}
	c.alive, c.stop = context.WithCancelCause(context.Background())
	c.close = sync.OnceValue(c.shutDown)

	var err error
	if c.link, err = c.firstLink(); err != nil {
		c.stop(ErrClosed)
		return nil, fmt.Errorf("connect to the game: %w", err)
	}
	return c, nil
}

// Call sends an input behind all that were sent before, and waits until its
// reply is on disk. A refusal is a [*bus.Error]. If ctx ends first, the input
// may still be applied.
func (c *Client) Call(ctx context.Context, in bus.Message) (bus.Reply, error) {
	if len(in.Data) > bus.MaxPayload {
		return bus.Reply{}, valid.Payload(in.Data)
	}
	if err := valid.Topic(in.Topic); err != nil {
		return bus.Reply{}, err
	}
	done := make(chan outcome, 1)
	if err := c.queue(ctx, &bus.Message{Kind: in.Kind, Topic: in.Topic, To: in.To, Data: in.Data}, done); err != nil {
		return bus.Reply{}, err
	}
	result, err := await(ctx, c, done)
	return result.Reply, cmp.Or(err, result.err)
}

// Relay queues inputs with every field as given, except Seq and Source. It is how
// a guest reaches its host; other programs use [Send] or [Client.Call].
//
// An input that has a Stream keeps its number N in it, and the host skips a number
// that it has had. The caller reads the fate of such inputs from [Client.Steps].
func (c *Client) Relay(ctx context.Context, inputs ...bus.Message) error {
	for _, in := range inputs {
		in.Seq, in.Source = 0, ""
		if err := c.queue(ctx, &in, nil); err != nil {
			return err
		}
	}
	return nil
}

// Flush waits until all that was sent is on disk, and every input of [Send] has
// its reply, even one that comes later, as that of a save or a load does. It returns
// an error if the game has refused any of them since the last Flush. That error
// wraps the first refusal. It also reports inputs that the game has confirmed and
// then lost, and those whose replies are lost with a deleted log.
func (c *Client) Flush(ctx context.Context) error {
	if err := c.awaitOutcomes(ctx, c.outbox.count()); err != nil {
		return err
	}
	return c.ledger.takeFailures()
}

// Status returns the host's status. It logs nothing.
func (c *Client) Status(ctx context.Context) (json.RawMessage, error) {
	return c.ask(ctx, protocol.Subjects.Status)
}

// Describe returns the game's subjects and their types, as an AsyncAPI 3 document. It logs nothing.
func (c *Client) Describe(ctx context.Context) (json.RawMessage, error) {
	return c.ask(ctx, func(s protocol.Subjects) string { return s.Game() + protocol.Describe })
}

func (c *Client) ask(ctx context.Context, subject func(protocol.Subjects) string) (json.RawMessage, error) {
	reply, err := c.request(ctx, func(l *link) (*natsgo.Msg, error) {
		return l.request(ctx, &natsgo.Msg{Subject: subject(l.subjects)}, requestTimeout)
	})
	if err != nil {
		return nil, err
	}
	return reply.Data, nil
}

// Close flushes, for a few seconds at most, and disconnects. Calls and
// subscriptions that are under way end with [ErrClosed].
func (c *Client) Close() error { return c.close() }

func (c *Client) shutDown() (err error) {
	if !c.options.Guest {
		ctx, cancel := context.WithTimeout(context.Background(), closePatience)
		defer cancel()
		err = c.awaitOutcomes(ctx, c.outbox.count())
	}
	c.stop(ErrClosed)
	c.running.Wait()
	if err != nil {
		unconfirmed, unanswered := c.ledger.open(c.outbox.count())
		err = fmt.Errorf("closed with %d inputs that the host has not confirmed, and %d more that it has not replied to: %w", unconfirmed, unanswered, err)
	}
	return errors.Join(err, c.ledger.takeFailures())
}

// await receives from ready, unless ctx ends or the client stops first.
func await[T any](ctx context.Context, c *Client, ready <-chan T) (value T, err error) {
	select {
	case value = <-ready:
		return value, nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-c.alive.Done():
		err = context.Cause(c.alive)
	}
	select {
	case value = <-ready:
		return value, nil
	default:
		return value, err
	}
}
